"""The lines of a table that is text."""

import io
import json
import re
from collections.abc import Iterator

from pcdist.errors import InvalidTable
from pcdist.formats.tables.cells import shown
from pcdist.formats.tables.options import TableOptions
from pcdist.formats.tables.recognition import LONGEST_LINE

_HALF_LETTER = re.compile(rb"(?:[\xc2-\xf4]|[\xe0-\xf4][\x80-\xbf]|[\xf0-\xf4][\x80-\xbf]{2})\Z")


def text_encoding(content: bytes, options: TableOptions) -> tuple[str, list[str]]:
    """Unicode shows itself. `encoding` may be meant for another file, and would garble it."""
    found = json.detect_encoding(content)
    if not found.startswith("utf-8") or options.encoding.startswith("utf") or content.isascii():
        return found, []
    try:
        content.decode()
    except UnicodeDecodeError:
        return options.encoding, []
    return found, [f"The file is UTF-8 and was read as such, though `encoding` is {options.encoding}."]


def without_torn_end(content: bytes, options: TableOptions) -> tuple[bytes, list[str]]:
    """A loss of power leaves zeros for what was not yet on the disk, or half a letter of UTF-8."""
    if not (content.endswith(bytes(4)) or _HALF_LETTER.search(content[-3:])):
        return content, []
    whole = content[: content.rfind(b"\n") + 1]
    # In Windows' encodings, that half is a letter.
    is_other_encoding = content[-1] and (options.encoding != "utf-8" or content[:-3].isascii())
    if not whole or is_other_encoding or not json.detect_encoding(content).startswith("utf-8"):
        return content, []
    last = content[len(whole) :].rstrip(b"\0").decode(errors="ignore")
    return whole, [cut_warning(whole.count(b"\n") + 1, last)]


def text_lines(content: bytes, encoding: str, options: TableOptions) -> Iterator[str]:
    """Every line, and a blank one in place of each that is to be skipped."""
    skipped = set(options.skip_lines)
    stream = io.TextIOWrapper(io.BytesIO(content), encoding)
    try:
        for number, line in enumerate(iter(lambda: stream.readline(LONGEST_LINE), ""), start=1):
            if len(line) == LONGEST_LINE:
                raise InvalidTable(f"Line {number} is longer than {LONGEST_LINE:,} characters. Is this a table?")
            if "\0" in line:
                raise InvalidTable(f"Line {number} holds a NUL character. Remove it. Is this a table?")
            yield "\n" if number in skipped else line
    except UnicodeError:
        raise InvalidTable(
            f"The file is neither Parquet nor {encoding.removesuffix('-sig')} text. Save it as CSV in UTF-8, "
            "or set `encoding`: cp1252 is what Windows writes in Western Europe."
        ) from None


def cut_warning(number: int, line: str) -> str:
    return f"The last line, {number:,}, is cut off and was left out: {shown(line.strip())}."
