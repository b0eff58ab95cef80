"""What the commands that compute in this process share."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

from pcdist.client.progress import on_terminal, progress_bar
from pcdist.computation import Computation, run
from pcdist.errors import InvalidInput

Value = TypeVar("Value")


def run_with_bar(label: str, computation: Computation[Value]) -> Value:
    with progress_bar(label, shown=on_terminal()) as update:
        return run(computation, lambda report: update(report.progress, report.result))


def check_output(path: Path, inputs: Iterable[Path | None]) -> None:
    """Called before the work, so that none is lost to a slip in the name."""
    if path.is_dir():
        raise InvalidInput(f"{path} is a directory. Give the name of a file.")
    if not path.parent.is_dir():
        raise InvalidInput(f"{path} cannot be written: there is no directory {path.parent}.")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise InvalidInput(f"{path} cannot be written: permission denied.")
    if path.exists() and any(each and each.exists() and path.samefile(each) for each in inputs):
        raise InvalidInput(f"{path} is also an input, and would be overwritten. Give another name.")
