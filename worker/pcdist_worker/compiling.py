"""Fills numba's disk cache: with the first kernels before a process is ready, and with all on request."""

import fcntl
import hashlib
import multiprocessing
import operator
import signal
import sys
from collections.abc import Generator
from contextlib import suppress
from multiprocessing.pool import Pool
from pathlib import Path
from typing import Any

import numba

import pcdist
from pcdist.runtime.prefetch import prefetch_row
from pcdist.runtime.threads import thread_count
from pcdist_worker.exercises import ALL, COMMON, exact

_POLL_SECONDS = 0.1


def compile_kernels() -> Generator[float, None, None]:
    """Yields the share that is done, often enough for the caller to stop it. Nothing, if all is compiled."""
    if (stamp := _stamp()) is None or stamp.exists():
        return
    with _start_compilers() as pool:
        results, done = pool.imap_unordered(operator.call, ALL), 0
        while done < len(ALL):
            yield done / len(ALL)
            with suppress(multiprocessing.TimeoutError):
                results.next(_POLL_SECONDS)
                done += 1
    stamp.touch()


def _start_compilers() -> Pool:
    """Processes, because numba compiles under one lock. They ignore Ctrl-C, since the parent ends them."""
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        return multiprocessing.get_context("spawn").Pool(min(thread_count(), len(ALL)))
    finally:
        signal.signal(signal.SIGINT, handler)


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
    # The processor and its features, as numba's cache tells them apart.
    target = kernel.targetctx.codegen().magic_tuple()
    digest = hashlib.sha256(f"{sys.version} {numba.__version__} {target}".encode())
    for source in sorted(Path(pcdist.__file__).parent.rglob("*.py")):
        digest.update(source.read_bytes())
    return Path(cache, f"compiled.{digest.hexdigest()[:16]}") if (cache := kernel.stats.cache_path) else None
