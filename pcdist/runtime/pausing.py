"""Pauses set-up work, which has no checkpoint, so that it counts against slices and time limits."""

import time
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, ParamSpec, TypeVar

Value = TypeVar("Value")
Arguments = ParamSpec("Arguments")
Steps = Generator[None, None, Value]

MANY_NODES = 1000
"""A pass over fewer need not pause. If it runs late, that is because kernels were being loaded."""


class Attempts:
    """Tries at one piece of work. Each runs it from the top, and `pausable` calls go on from where they were."""

    def __init__(self) -> None:
        self.seconds = self.end = 0.0
        self.begun: dict[object, Steps[Any]] = {}
        self.finished: dict[object, Any] = {}

    @contextmanager
    def at_most(self, seconds: float) -> Iterator[None]:
        """Leaves the block at the first pause after that time, and goes on behind it."""
        began, token = time.perf_counter(), _CURRENT.set(self)
        self.end = began + seconds
        try:
            yield
            self.finished.clear()
        except _Paused:
            pass
        finally:
            self.seconds += time.perf_counter() - began
            _CURRENT.reset(token)


class _Paused(Exception):
    pass


_CURRENT: ContextVar[Attempts | None] = ContextVar("attempts", default=None)


def pausable(function: Callable[Arguments, Steps[Value]]) -> Callable[Arguments, Value]:
    """Makes a plain function of a generator that yields where it may pause, and calls no other that pauses.

    Its arguments must be hashable, and the same in every try.
    """

    @wraps(function)
    def finish(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Value:
        attempts, key = _CURRENT.get(), (function, *arguments, *keywords.items())
        if attempts and key in attempts.finished:
            return attempts.finished[key]
        steps = (attempts and attempts.begun.pop(key, None)) or function(*arguments, **keywords)
        try:
            while True:
                next(steps)
                if attempts and time.perf_counter() > attempts.end:
                    attempts.begun[key] = steps
                    raise _Paused
        except StopIteration as stop:
            return attempts.finished.setdefault(key, stop.value) if attempts else stop.value

    return finish
