"""`pcdist warm` leaves no kernel out, and no stale one in."""

import subprocess
import sys

import pytest

from worker import exercises
from worker.compiling import drop_stale, kernels_by_file


def uncalled_kernels():
    """A kernel that comes from the disk cache has its callees built in, so they count as called."""
    for exercise in exercises.ALL:
        exercise()
    kernels = [kernel for in_file in kernels_by_file().values() for kernel in in_file]
    called = [kernel for kernel in kernels if kernel.signatures]
    for caller in called:
        named = [caller.py_func.__globals__.get(name) for name in caller.py_func.__code__.co_names]
        called += [kernel for kernel in kernels if kernel not in called and any(kernel is it for it in named)]
    assert called
    return [f"{kernel.__module__}.{kernel.__name__}" for kernel in kernels if kernel not in called]


def test_the_exercises_call_every_kernel():
    # In a process of its own, where no other test has called any.
    code = f"import runpy; print(runpy.run_path({__file__!r})['uncalled_kernels']())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


SOURCES = {
    "caller": "from pcdist.callee import f\nfrom pcdist import sibling\n",
    "callee": "from pcdist.constants import SIZE\nfrom pcdist.caller import g\n",
    "constants": "SIZE = 1\n",
    "sibling": "",
    "unrelated": "from pcdist.caller import g\n",
}


@pytest.mark.parametrize("edited", SOURCES)
def test_an_edit_drops_the_kernels_that_import_it(tmp_path, edited):
    package = tmp_path / "pcdist"
    package.mkdir()
    for name, text in SOURCES.items():
        (package / f"{name}.py").write_text(text)
    drop_stale(package / "caller.py", tmp_path, tmp_path)
    own, others = {"caller.g-3.py311.nbi", "caller.g-3.py311.1.nbc"}, {"caller_two.g-3.py311.nbi"}
    for name in own | others:
        (tmp_path / name).touch()

    (package / f"{edited}.py").write_text(SOURCES[edited] + "SIZE = 2\n")
    drop_stale(package / "caller.py", tmp_path, tmp_path)

    assert {path.name for path in tmp_path.glob("*.nb?")} == (own | others if edited == "unrelated" else others)
