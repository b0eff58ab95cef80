"""Progress bars on stderr, for the client and the command line."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

from pcdist.distance.result import Distance

if TYPE_CHECKING:
    from rich.progress import Progress

Update = Callable[[float, object], None]
"""Takes the share of the work that is done, and the best result so far."""

QUIET_SECONDS = 1.0
"""Work that ends sooner shows no bar."""

_lock = threading.Lock()


def on_terminal() -> bool:
    return sys.stderr is not None and sys.stderr.isatty()


@contextmanager
def progress_bar(label: str, *, shown: bool) -> Iterator[Update]:
    """A bar that vanishes with the block. Bars of several threads or tasks share one display."""
    if not shown:
        yield lambda progress, result: None
        return
    with _lock:
        display = _display()
        task = display.add_task(label, total=None, note="")
    timer = threading.Timer(QUIET_SECONDS, display.start)
    timer.start()
    try:
        yield lambda progress, result: display.update(
            task, total=1, completed=progress, note=interval_note(result)
        )
    finally:
        timer.cancel()
        timer.join()
        with _lock:
            display.remove_task(task)
            if not display.tasks and display.live.is_started:
                display.stop()


def interval_note(result: object) -> str:
    return f"L1 from {result.lower:.7g} to {result.upper:.7g}" if isinstance(result, Distance) else ""


@cache
def _display() -> "Progress":
    from rich import progress
    from rich.console import Console

    return progress.Progress(
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(bar_width=20),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.fields[note]}", markup=False),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
