"""The one way in which we compile a function."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import register_jitable

from pcdist.runtime.source_digest import source_digest

Function = TypeVar("Function", bound=Callable[..., Any])

int64 = cast(Callable[[Any], int], np.int64)
"""For use in kernels: without it, a literal or a narrower integer makes numba compile a callee a second time."""


def kernel(function: Function) -> Function:
    """Compile `function` on first use, and keep the machine code on disk.

    Kernels are serial and release the GIL, because numba's own thread pools do not survive a fork: spread
    them with `pcdist.runtime.threads`.
    """
    return _compile(function)


def inner_kernel(function: Function) -> Function:
    """A kernel for inner loops. It cannot allocate, and so skips reference counting on its arrays."""
    return _compile(function, _nrt=False)


def inlined(function: Function) -> Function:
    """A step that is built into each kernel that uses it. A call would copy the description of every array."""
    return cast(Function, register_jitable(forceinline=True)(function))


def _compile(function: Function, **hints: bool) -> Function:
    known = {name: value for name, value in (hints | {"no_cfunc_wrapper": True}).items() if _is_option(name)}
    build = partial(numba.njit, function, nogil=True, error_model="numpy", **known)
    # Where no cache directory is writable, or numba's insides have changed, each process compiles for itself.
    with suppress(Exception):
        return cast(Function, _cached(build(), source_digest(function.__module__, inspect.getfile(function))))
    return cast(Function, build())


def _is_option(name: str) -> bool:
    """The hints only save time, and numba does not promise to keep them."""
    with suppress(AttributeError):
        return hasattr(numba.core.cpu.CPUTargetOptions, name)
    return False


def _cached(compiled: Any, digest: str) -> Any:
    """numba checks only a kernel's own file, though it builds in the callees and constants of others.

    After an upgrade it would run their old code. It has no public way to say what else a kernel depends on.
    """
    compiled.enable_caching()
    cache = compiled._cache
    index = type(cache._cache_file)
    cache._cache_file = index(cache.cache_path, f"{cache._impl.filename_base}.{digest[:16]}", digest)
    return compiled
