import os
import pty
import re
import signal
import subprocess
from contextlib import suppress

import pytest

from tests.service.processes import PATIENCE, PCDIST, environment


@pytest.mark.slow
def test_a_person_sees_a_few_lines_and_the_rest_is_compiled_after_the_start(tmp_path):
    ours, its = pty.openpty()
    command = [*PCDIST, "serve", "--port", "0", "--workers", "1", "--data-dir", tmp_path / "data"]
    variables = environment() | {"NUMBA_CACHE_DIR": str(tmp_path / "kernels")}
    shown = b""
    with subprocess.Popen(command, stdin=its, stdout=its, stderr=its, env=variables) as service:
        os.close(its)
        try:
            while b"remaining kernels" not in shown:
                shown += os.read(ours, 4096)
        finally:
            service.send_signal(signal.SIGINT)
        assert service.wait(PATIENCE) == 0
    with suppress(OSError):
        while more := os.read(ours, 4096):
            shown += more
    assert b"Starting, " in shown
    lines = re.sub(r"\x1b\[K[^\r]*\r", "", shown.decode()).splitlines()
    assert [line.split()[0] for line in lines] == ["pcdist", "Ready."], lines
