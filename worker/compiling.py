"""Fills numba's disk cache with every kernel, on all cores."""

import ast
import hashlib
import importlib
import multiprocessing
import operator
import re
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from numba.extending import is_jitted

import pcdist
from pcdist.threads import thread_count
from worker.exercises import ALL

_ROOT = Path(pcdist.__file__).parents[1]
_KERNEL = re.compile(r"^@(?:inner_)?kernel$", re.MULTILINE)


def compile_kernels() -> None:
    for source, kernels in kernels_by_file().items():
        # There is no such directory where nothing is writable.
        if cache := kernels[0].stats.cache_path:
            drop_stale(source, Path(cache), _ROOT)
    # Processes, because numba compiles under one lock.
    with ProcessPoolExecutor(min(thread_count(), len(ALL)), multiprocessing.get_context("spawn")) as pool:
        list(pool.map(operator.call, ALL))


def kernels_by_file() -> dict[Path, list[Any]]:
    found = {}
    for source in sorted((_ROOT / "pcdist").rglob("*.py")):
        if _KERNEL.search(source.read_text("utf-8")):
            module = importlib.import_module(".".join(source.relative_to(_ROOT).with_suffix("").parts))
            kernels = filter(is_jitted, vars(module).values())
            found[source] = [kernel for kernel in kernels if kernel.__module__ == module.__name__]
    return found


def drop_stale(source: Path, cache: Path, root: Path) -> None:
    """Delete the machine code of a file's kernels if anything that the file imports has changed.

    numba looks at the kernel's own file only, though it builds in the callees and constants of others.
    """
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(_with_imports(source, root))))
    stamp = cache / f"{source.stem}.sources"
    if not stamp.exists() or stamp.read_text() != digest.hexdigest():
        for compiled in cache.glob(f"{source.stem}.*.nb[ic]"):
            compiled.unlink(missing_ok=True)
        stamp.write_text(digest.hexdigest())


def _with_imports(source: Path, root: Path) -> set[Path]:
    found, waiting = set(), [source]
    while waiting:
        if (path := waiting.pop()) not in found and path.is_file():
            found.add(path)
            for name in _imported_names(path):
                place = root.joinpath(*name.split("."))
                waiting += [place / "__init__.py", place.with_suffix(".py")]
    return found


def _imported_names(source: Path) -> Iterator[str]:
    """In `from a import b`, b may be a module too."""
    for statement in ast.parse(source.read_bytes()).body:
        if isinstance(statement, ast.ImportFrom) and (module := statement.module or "").startswith("pcdist"):
            yield module
            yield from (f"{module}.{alias.name}" for alias in statement.names)
