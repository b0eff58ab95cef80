"""Fills numba's disk cache: with the first kernels before a process is ready, and with all on request."""

import fcntl
import hashlib
import multiprocessing
import operator
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from llvmlite.binding import get_host_cpu_name

import pcdist
from pcdist.runtime.prefetch import prefetch_row
from pcdist.runtime.threads import thread_count
from pcdist_worker.exercises import ALL, COMMON, exact


def compile_kernels() -> Iterator[float]:
    """Yields the share that is done, and nothing if there is nothing to do."""
    if (stamp := _stamp()) is None or stamp.exists():
        return
    yield 0.0
    # Processes, because numba compiles under one lock.
    with multiprocessing.get_context("spawn").Pool(min(thread_count(), len(ALL))) as pool:
        for done, _ in enumerate(pool.imap_unordered(operator.call, ALL), 1):
            yield done / len(ALL)
    stamp.touch()


def warm_kernels() -> None:
    """Load the common kernels. On a first start, compile only those of an exact distance: the rest can follow.

    Workers and the API's helpers fork after this, so it must not start polars's threads.
    """
    with Path(__file__).open() as turn:
        # One process compiles, and the others then find the kernels on disk. Some file systems have no locks.
        with suppress(OSError):
            fcntl.flock(turn, fcntl.LOCK_EX)
        exact()
    if (stamp := _stamp()) and stamp.exists():
        for exercise in COMMON:
            exercise()


def _stamp() -> Path | None:
    """A file in the cache, named by all that the machine code depends on. None if no cache is writable."""
    kernel: Any = prefetch_row
    digest = hashlib.sha256(f"{sys.version} {numba.__version__} {get_host_cpu_name()}".encode())
    for source in sorted(Path(pcdist.__file__).parent.rglob("*.py")):
        digest.update(source.read_bytes())
    return Path(cache, f"compiled.{digest.hexdigest()[:16]}") if (cache := kernel.stats.cache_path) else None
