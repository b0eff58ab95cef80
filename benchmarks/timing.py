"""Wall time and peak memory."""

import gc
import multiprocessing
import os
import resource
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

import pcdist
from benchmarks.page import Figures

Value = TypeVar("Value")


def timed(work: Callable[..., Value], *arguments: Any, **options: Any) -> tuple[Value, float]:
    began = time.perf_counter()
    return work(*arguments, **options), time.perf_counter() - began


def median_seconds(work: Callable[[], object], runs: int) -> float:
    return statistics.median(timed(work)[1] for _ in range(runs))


def first_and_repeated(
    compare: Callable[..., pcdist.Distance],
    files: tuple[Path, Path],
    check: Callable[[pcdist.Distance], None],
    runs: int,
) -> Figures:
    """Medians for freshly loaded circuits, and for the same ones again. An extra run loads the kernels."""

    def twice() -> list[tuple[pcdist.Distance, float]]:
        gc.collect()  # What earlier runs left would count towards the peak.
        p, q = map(pcdist.load, files)
        return [timed(compare, p, q) for _ in range(2)]

    compare(*map(pcdist.load, files))
    firsts, repeats = zip(*(twice() for _ in range(runs)), strict=True)
    for distance, _ in firsts + repeats:
        check(distance)
    return {
        "first": statistics.median(seconds for _, seconds in firsts),
        "repeated": statistics.median(seconds for _, seconds in repeats),
        "l1": distance.l1,
    }


def isolated(work: Callable[..., Figures], *arguments: Any, threads: int | None = None) -> Figures:
    """What `work` gives in a new process, and that process's peak `megabytes`."""
    # On Linux, a spawned process would start with the peak of its parent.
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(_with_peak, work, arguments, threads).result()


def side_by_side() -> ProcessPoolExecutor:
    """A process for each core, of one thread each, for many trials that are not timed."""
    return ProcessPoolExecutor(mp_context=multiprocessing.get_context("forkserver"), initializer=_one_thread)


def _one_thread() -> None:
    # The variable holds for the libraries that are loaded later.
    os.environ["PCDIST_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
    threadpool_limits(1)


def _with_peak(work: Callable[..., Figures], arguments: tuple[Any, ...], threads: int | None) -> Figures:
    if threads:
        os.environ["PCDIST_THREADS"] = str(threads)
    figures = work(*arguments)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return figures | {"megabytes": peak * (1 if sys.platform == "darwin" else 1024) / 1e6}
