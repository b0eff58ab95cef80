import os
import pty
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

from tests.service.processes import PATIENCE, PCDIST, environment


def interrupted(arguments, tmp_path, interrupt):
    """The exit status and all that a terminal shows, if the command is interrupted once it compiles."""
    ours, its = pty.openpty()
    variables = environment() | {"NUMBA_CACHE_DIR": str(tmp_path / "kernels")}
    shown = b""
    with subprocess.Popen(
        [*PCDIST, *arguments], stdin=its, stdout=its, stderr=its, env=variables, process_group=0
    ) as process:
        os.close(its)
        try:
            while b"remaining kernels" not in shown:
                shown += os.read(ours, 4096)
        finally:
            interrupt(process.pid)
        status = process.wait(PATIENCE)
    with suppress(OSError):
        while more := os.read(ours, 4096):
            shown += more
    os.close(ours)
    return status, shown.decode()


def lasting_lines(shown):
    return re.sub(r"\x1b\[K[^\r]*\r", "", shown).splitlines()


def press_ctrl_c(group):
    os.killpg(group, signal.SIGINT)


@pytest.mark.slow
def test_a_person_sees_a_few_lines_and_the_rest_is_compiled_after_the_start(tmp_path):
    arguments = ["serve", "--port", "0", "--workers", "1", "--data-dir", tmp_path / "data"]
    status, shown = interrupted(arguments, tmp_path, press_ctrl_c)
    assert status == 0
    assert "Starting, " in shown
    assert [line.split()[0] for line in lasting_lines(shown)] == ["pcdist", "Ready."], shown


@pytest.mark.slow
@pytest.mark.parametrize("delay", [0, 0.005, 0.02, 0.1, 3])
@pytest.mark.parametrize("ctrl_c", [False, True])
def test_compiling_stops_without_a_word_at_any_moment(tmp_path, delay, ctrl_c):
    def interrupt(pid):
        time.sleep(delay)
        press_ctrl_c(pid) if ctrl_c else os.kill(pid, signal.SIGTERM)

    status, shown = interrupted(["warm"], tmp_path, interrupt)
    assert status != 0
    assert lasting_lines(shown) == []


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="watches /proc")
def test_a_stop_leaves_no_compiler_half_started(tmp_path):
    variables = environment() | {"NUMBA_CACHE_DIR": str(tmp_path)}
    with subprocess.Popen([*PCDIST, "warm"], stderr=subprocess.PIPE, env=variables) as process:
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
        # The first child is multiprocessing's resource tracker.
        while process.poll() is None and len(children.read_text().split()) < 2:
            pass
        process.terminate()
        assert process.communicate(timeout=PATIENCE)[1] == b""
    assert process.returncode == 1
