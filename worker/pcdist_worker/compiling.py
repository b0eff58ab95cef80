"""Fills numba's disk cache with every kernel, on all cores."""

import multiprocessing
import operator
from concurrent.futures import ProcessPoolExecutor

from pcdist.runtime.threads import thread_count
from pcdist_worker.exercises import ALL


def compile_kernels() -> None:
    # Processes, because numba compiles under one lock.
    with ProcessPoolExecutor(min(thread_count(), len(ALL)), multiprocessing.get_context("spawn")) as pool:
        list(pool.map(operator.call, ALL))
