"""Spreads kernels over cores. `PCDIST_THREADS` says how many; the default is all that we may use."""

import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cache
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
    """The results in the order of `items`.

    The caller works too, and never waits for a helper that has not begun, so calls may nest or run side by side.
    """
    if len(items) < 2:
        return list(map(function, items))
    threads, waiting = thread_count(), enumerate(items)
    results: dict[int, Result] = {}

    def work() -> None:
        try:
            for index, item in waiting:
                results[index] = function(item)
        finally:
            # After an error or an interrupt, the others begin nothing more.
            deque(waiting, maxlen=0)

    helpers = []
    # Once the main thread has ended, no pool takes work.
    with suppress(RuntimeError):
        for _ in range(min(threads, len(items)) - 1):
            helpers.append(_pool(threads - 1).submit(work))
    try:
        work()
    finally:
        begun = [helper for helper in helpers if not helper.cancel()]
        wait(begun)
    for helper in begun:
        helper.result()
    return [results[index] for index in range(len(items))]


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    """It is kept, because starting threads takes a good part of a short comparison."""
    return ThreadPoolExecutor(threads, "pcdist")


# Threads do not survive a fork.
os.register_at_fork(after_in_child=_pool.cache_clear)
