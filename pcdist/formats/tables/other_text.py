"""Tells prose, programs and settings from tables. Any text would pass for one column, and `speed: 3` for two."""

import re
from collections.abc import Sequence

from pcdist.errors import InvalidTable
from pcdist.formats.tables.cells import shown
from pcdist.formats.tables.separators import SplitLine

_CODE = re.compile(r"[{}]|[;:]$|\w\(.*\)$|^(?:<\W?\w.*>$|\[[A-Za-z][\w .-]*\]$|[-*] \D|[\w.\"'-]+\s*(?::\s|=))")
"""A line of a program, of markup or of settings."""
_MESSAGE = re.compile(r"(?:^|[ \[])(?:DEBUG|INFO|WARN(?:ING)?|ERROR)[\]: ].*[A-Za-z] [A-Za-z]")
"""A line that a program has logged."""


def refuse_other_text(lines: Sequence[str], rows: list[SplitLine], *, has_columns: bool, has_values: bool) -> None:
    """`has_columns` if something other than spaces parts them, and `has_values` if any is not of labels."""
    filled = [_shortened(line.strip()) for line in lines if line.strip()]
    code = [line for line in filled if _CODE.search(line)]
    if _MESSAGE.search(filled[0]) and 2 * sum(bool(_MESSAGE.search(line)) for line in filled) > len(filled):
        is_other = True
    elif has_columns:
        is_other = not has_values and 2 * len(code) > len(filled)
    elif has_values:
        # MATLAB ends the rows of a matrix with semicolons.
        is_other = 2 * sum(not line.endswith(";") for line in code) > len(filled)
    else:
        is_other = _are_no_labels([" ".join(row.cells) for row in rows], len(code) / len(filled))
    if is_other:
        raise InvalidTable(
            f"The file is text, but no table: it has lines such as {shown((code or filled)[0])}, and no columns. "
            "If it is a table after all, set `separator`."
        )


def _shortened(line: str) -> str:
    """The patterns take quadratic time at worst, and a line's two ends say enough."""
    return line if len(line) <= 400 else line[:200] + line[-200:]


def _are_no_labels(texts: list[str], code_share: float) -> bool:
    """Labels recur, whatever they look like. So do the keys of YAML, as `rostopic echo` prints it."""
    if "---" in texts and code_share > 0.25:
        return True
    distinct = len(set(texts))
    if distinct == len(texts) >= 8 and not any(text[:1].isdigit() for text in texts):
        return True
    is_wordy = sum(len(text.split()) for text in texts) >= 4 * len(texts)
    return 2 * distinct > len(texts) and (is_wordy or code_share > 0.25)
