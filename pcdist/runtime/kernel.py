"""The one way in which we compile a function."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import IndexDataCacheFile

from pcdist.runtime.source_digest import source_digest

Function = TypeVar("Function", bound=Callable[..., Any])

int64 = cast(Callable[[Any], int], np.int64)
"""For use in kernels: without it, a literal or a narrower integer makes numba compile a callee a second time."""


def kernel(function: Function) -> Function:
    """Compile `function` on first use, and keep the machine code on disk.

    Kernels are serial and release the GIL, because numba's own thread pools do not survive a fork: spread
    them with `pcdist.threads`.
    """
    return _compile(function)


def inner_kernel(function: Function) -> Function:
    """A kernel for inner loops. It cannot allocate, and so skips reference counting on its arrays."""
    return _compile(function, _nrt=False)


def _compile(function: Function, **options: bool) -> Function:
    compiled = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)(function)
    # Where no cache directory is writable, each process compiles for itself.
    with suppress(RuntimeError):
        compiled.enable_caching()
        _name_by_sources(compiled._cache, source_digest(function.__module__, inspect.getfile(function)))
    return cast(Function, compiled)


def _name_by_sources(cache: Any, digest: str) -> None:
    """numba checks only a kernel's own file, though it builds in the callees and constants of others.

    After an upgrade it would run their old code. It has no public way to say what else a kernel depends on.
    """
    cache._cache_file = IndexDataCacheFile(cache.cache_path, f"{cache._impl.filename_base}.{digest[:16]}", digest)
