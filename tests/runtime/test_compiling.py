"""`pcdist warm` leaves no kernel out, and the disk cache gives no stale one."""

import importlib
import inspect
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from numba.extending import is_jitted

from pcdist_worker import exercises

ROOT = Path(__file__).parents[2]


def all_kernels():
    for source in (ROOT / "pcdist").rglob("*.py"):
        if re.search(r"^@(inner_)?kernel$", source.read_text("utf-8"), re.MULTILINE):
            module = importlib.import_module(".".join(source.relative_to(ROOT).with_suffix("").parts))
            yield from (
                each for each in vars(module).values() if is_jitted(each) and each.__module__ == module.__name__
            )


def uncalled_kernels():
    """A kernel that comes from the disk cache has its callees built in, so they count as called."""
    for exercise in exercises.ALL:
        exercise()
    kernels = list(all_kernels())
    called = [kernel for kernel in kernels if kernel.signatures]
    for caller in called:
        source = getattr(caller, "py_func", caller)
        named = [source.__globals__.get(name) for name in source.__code__.co_names]
        # An inlined step stays a plain function, and may call kernels too.
        called += [each for each in named if (is_jitted(each) or inspect.isfunction(each)) and each not in called]
    assert called
    return [f"{kernel.__module__}.{kernel.__name__}" for kernel in kernels if kernel not in called]


def test_the_exercises_call_every_kernel():
    # In a process of its own, where no other test has called any.
    code = f"import runpy; print(runpy.run_path({__file__!r})['uncalled_kernels']())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


SOURCES = {
    "caller": """
from pcdist.runtime.kernel import kernel
from sample import (
    sibling,
)
from sample.deep.callee import size

@kernel
def total():
    return size() + sibling.SIZE + 1
""",
    "deep/callee": """
from pcdist.runtime.kernel import kernel
from sample.constants import SIZE

@kernel
def size():
    return SIZE
""",
    "constants": "SIZE = 1",
    "sibling": "SIZE = 1",
    "unrelated": "SIZE = 1",
}


def test_an_edit_reaches_the_kernels_that_import_it_and_no_others(tmp_path):
    (tmp_path / "sample" / "deep").mkdir(parents=True)
    for name, text in SOURCES.items():
        (tmp_path / "sample" / f"{name}.py").write_text(text)

    def total_and_cache_hits():
        code = "from sample.caller import total; print(total(), len(total.stats.cache_hits))"
        return subprocess.check_output([sys.executable, "-B", "-c", code], cwd=tmp_path, text=True).strip()

    assert total_and_cache_hits() == "3 0"
    for edited, expected in {"unrelated": "3 1", "constants": "4 0", "sibling": "5 0"}.items():
        (tmp_path / "sample" / f"{edited}.py").write_text("SIZE = 2")
        assert total_and_cache_hits() == expected


def test_a_change_inside_numba_costs_only_the_cache(tmp_path):
    (tmp_path / "sample.py").write_text("from pcdist.runtime.kernel import kernel\n@kernel\ndef one(): return 1")
    code = """
from numba.core import caching
caching.Cache._impl = property(lambda cache: cache.renamed, lambda cache, value: None)
from sample import one
print(one(), one.stats.cache_path)
"""
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True) == "1 None\n"


@pytest.mark.slow
def test_other_features_of_the_processor_are_compiled_for_anew():
    def stamp(**variables):
        code = "from pcdist_worker.compiling import _stamp; print(_stamp())"
        return subprocess.check_output([sys.executable, "-c", code], env=os.environ | variables)

    assert stamp() == stamp() != stamp(NUMBA_CPU_FEATURES="")
