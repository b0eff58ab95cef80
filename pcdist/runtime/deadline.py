"""Interrupts set-up work, which has no checkpoint, so that it counts against slices and time limits."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_END: ContextVar[float] = ContextVar("end", default=math.inf)


class _OutOfTime(Exception):
    pass


@contextmanager
def at_most(seconds: float) -> Iterator[None]:
    """Leaves the block at the first `check_deadline` after that time, and goes on behind it."""
    token = _END.set(time.perf_counter() + seconds)
    try:
        yield
    except _OutOfTime:
        pass
    finally:
        _END.reset(token)


def check_deadline() -> None:
    if time.perf_counter() > _END.get():
        raise _OutOfTime
