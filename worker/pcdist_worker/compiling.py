"""Fills numba's disk cache with every kernel, on all cores, and remembers that it has."""

import hashlib
import multiprocessing
import operator
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numba
from llvmlite.binding import get_host_cpu_name

import pcdist
from pcdist.runtime.prefetch import prefetch_row
from pcdist.runtime.threads import thread_count
from pcdist_worker.exercises import ALL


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


def all_compiled() -> bool:
    return bool((stamp := _stamp()) and stamp.exists())


def _stamp() -> Path | None:
    """A file in the cache, named by all that the machine code depends on. None if no cache is writable."""
    kernel: Any = prefetch_row
    digest = hashlib.sha256(f"{sys.version} {numba.__version__} {get_host_cpu_name()}".encode())
    for source in sorted(Path(pcdist.__file__).parent.rglob("*.py")):
        digest.update(source.read_bytes())
    return Path(cache, f"compiled.{digest.hexdigest()[:16]}") if (cache := kernel.stats.cache_path) else None
