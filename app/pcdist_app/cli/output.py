"""What commands print. Names, labels and messages come from users' files, so all of it is shown as plain text."""

import json
import sys
from collections.abc import Iterable, Sequence
from typing import Any


def plain(text: object) -> str:
    """On one line, with control characters spelt out, so that a terminal obeys none of them."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in str(text))


def say(text: str = "") -> None:
    print(plain(text), flush=True)


def complain(text: str) -> None:
    """On one line, unless it has a recipe: that is indented, to be copied, and the lines from there on stay."""
    start, indent, rest = text.partition("\n    ")
    lines = [f"pcdist: {start}", *(indent + rest).split("\n")[1:]]
    print("\n".join(map(plain, lines)), file=sys.stderr)


def warn(warnings: Iterable[str]) -> None:
    for warning in dict.fromkeys(warnings):
        complain(f"warning: {warning}")


def print_json(result: Any) -> None:
    """Strict JSON in ASCII, from a result or from a dict that holds some."""
    from pydantic_core import to_jsonable_python

    print(json.dumps(to_jsonable_python(result), indent=2, allow_nan=False), flush=True)


def print_table(rows: Iterable[Sequence[object]], header: Sequence[str] = ()) -> None:
    """Without a header, the first column names what stands in the second."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False, show_header=bool(header))
    for title in header or ("", ""):
        table.add_column(title, overflow="fold")
    for row in rows:
        table.add_row(*(Text(plain(cell)) for cell in row))
    console = Console(width=None if sys.stdout.isatty() else 100_000, highlight=False)
    # If rich wrote to a closed pipe itself, it would exit with status 1.
    with console.capture() as captured:
        console.print(table)
    print("\n".join(line.rstrip() for line in captured.get().splitlines()), flush=True)
