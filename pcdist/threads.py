"""Spreads kernels over cores. `PCDIST_THREADS` says how many; the default is all that we may use."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from pcdist.errors import InvalidInput

Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_count() -> int:
    setting = os.environ.get("PCDIST_THREADS")
    if not setting:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if not setting.isdecimal() or int(setting) < 1:
        raise InvalidInput(f"PCDIST_THREADS must be a whole number from 1, not {setting!r}.")
    return int(setting)


def parallel_map(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """The results in the order of `items`. The pool lives for one call, so it is safe to fork or to nest."""
    threads = min(thread_count(), len(items))
    if threads <= 1:
        return [function(item) for item in items]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(function, items))
