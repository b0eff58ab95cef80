"""One line on a terminal that is rewritten in place. It leaves the cursor alone, so its process may be killed."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_ERASE = "\x1b[K"


@contextmanager
def status_line() -> Iterator[Callable[[str], None]]:
    try:
        yield _show
    finally:
        _show("")


def _show(text: str) -> None:
    if sys.stderr.isatty():
        print(f"{_ERASE}{text}", end="\r", file=sys.stderr, flush=True)
