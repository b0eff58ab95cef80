"""Uses the pcdist that is installed beside this Python. check-install.sh prepares the place, and runs this."""

import json
import math
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

import httpx

import pcdist

PCDIST = str(Path(sys.executable).with_name("pcdist"))
SERVE = [PCDIST, "serve", "--port", "0", "--workers", "1"]
BEFORE, AFTER = (pcdist.examples.path(f"robot_{when}.json") for when in ("before", "after"))
STATIC = Path(__file__).parents[1] / "app" / "pcdist_app" / "web" / "static"
THEIRS = ("app", "worker", "store", "tests", "benchmarks", "examples", "scripts")
TRUE_L1 = 1.0369561607966473
PATIENCE = 600
"""Seconds, for steps that compile kernels."""


def check_place() -> None:
    package = Path(pcdist.__file__).parent
    assert package.is_relative_to(sys.prefix), f"{package} is not the installed pcdist"
    with suppress(PermissionError):
        (package / "probe").touch()
        raise AssertionError(f"{package} is writable")
    assert all(pcdist.examples.path(name).is_file() for name in pcdist.examples.NAMES)


def check_compare() -> None:
    output = subprocess.check_output([PCDIST, "compare", BEFORE, AFTER, "--json"], timeout=PATIENCE)
    assert math.isclose(json.loads(output)["l1"], TRUE_L1), output
    assert any(Path.home().rglob("*.nbi")), "the compiled kernels were not kept under the home directory"


def check_recordings() -> None:
    output = subprocess.check_output([PCDIST, "inspect", _recording(), "--json"], timeout=PATIENCE)
    assert json.loads(output)["rows"] == 5, output
    # These are imported only for a file that needs them.
    modules = "pcdist.formats.recordings.hdf5, pcdist.formats.recordings.other_messages"
    subprocess.run([sys.executable, "-c", f"import {modules}"], check=True)


def _recording() -> Path:
    from mcap.writer import Writer

    with Path("five.mcap").open("wb") as file:
        writer = Writer(file)
        writer.start()
        channel = writer.register_channel("/x", "cdr", writer.register_schema("std_msgs/msg/Int8", "", b""))
        for second in range(5):
            writer.add_message(channel, second * 10**9, bytes([0, 1, 0, 0, second]), 0)
        writer.finish()
    return Path("five.mcap")


def check_warm() -> None:
    subprocess.run([PCDIST, "warm"], check=True, timeout=PATIENCE)


def check_without_redis() -> None:
    done = subprocess.run(SERVE, env={"PATH": "/nowhere"}, capture_output=True, text=True, timeout=PATIENCE)
    lines = (done.stdout + done.stderr).splitlines()
    assert done.returncode == 2 and len(lines) == 1 and "install redis" in lines[0], done


def check_serve() -> None:
    with _service() as http:
        http.get("/healthz").raise_for_status()
        files = {"p": BEFORE.read_bytes(), "q": AFTER.read_bytes()}
        job = http.post("/v1/compare", files=files, headers={"Prefer": f"wait={PATIENCE}"}).json()
        assert job["status"] == "succeeded" and math.isclose(job["result"]["l1"], TRUE_L1), job
        for page in ("/", "/docs"):
            _check_page(http, page)
        for file in [*STATIC.rglob("*.js"), *STATIC.rglob("*.css")]:
            assert http.get(f"/assets/{file.relative_to(STATIC)}").content == file.read_bytes(), file


def check_light_client() -> None:
    """The second argument is an environment with only requirements/client.txt."""
    robot = Path(sys.argv[2], "bin")
    assert subprocess.run([robot / "python", "-c", "import numpy"], capture_output=True).returncode
    with _service() as http:
        url = str(http.base_url)
        code = f"from pcdist.client import Client; print(Client({url!r}).l1({str(BEFORE)!r}, {str(AFTER)!r}).l1)"
        assert math.isclose(float(subprocess.check_output([robot / "python", "-c", code])), TRUE_L1)
        code = f"from pcdist.client import Client; print(Client({url!r}).upload_dataset('{_recording()}').rows)"
        assert int(subprocess.check_output([robot / "python", "-c", code])) == 5
        answer = subprocess.check_output([robot / "pcdist", "compare", BEFORE, AFTER, "--json", "--url", url])
        assert math.isclose(json.loads(answer)["l1"], TRUE_L1)


def check_only_our_names() -> None:
    code = f"from importlib.util import find_spec; print([name for name in {THEIRS} if find_spec(name)])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


def check_neighbours() -> None:
    """A project's own packages work beside ours, and ours beside them, however the project holds them."""
    site = Path(sysconfig.get_path("purelib"))
    for way in ("package", "bare folder", "PYTHONPATH", "installed"):
        with tempfile.TemporaryDirectory() as project, ExitStack() as stack:
            for name in THEIRS:
                folder = (site if way == "installed" else Path(project)) / name
                folder.mkdir()
                stack.callback(shutil.rmtree, folder)
                (folder / "main.py").write_text("OWNER = 'theirs'")
                if way != "bare folder":
                    (folder / "__init__.py").touch()
            place: dict[str, Any] = {"cwd": project}
            if way == "PYTHONPATH":
                place = {"env": os.environ | {"PYTHONPATH": project}}
            code = f"import pcdist_app.cli; print({{__import__(f'{{n}}.main').main.OWNER for n in {THEIRS}}})"
            assert subprocess.check_output([sys.executable, "-c", code], text=True, **place) == "{'theirs'}\n"
            subprocess.run([PCDIST, "inspect", BEFORE], check=True, stdout=subprocess.DEVNULL, **place)
            with _service(**place):
                pass


def _check_page(http: httpx.Client, page: str) -> None:
    """The page, and each script, style sheet and picture that it names, come from the service itself."""
    html = http.get(page).raise_for_status().text
    addresses = re.findall(r'<(?:script|link|img)\b[^>]*?(?:src|href)="(?!data:)([^"]+)"', html)
    assert addresses, f"{page} names no files"
    for address in addresses:
        assert "//" not in address, f"{page} needs {address}"
        assert http.get(urljoin(page, address)).raise_for_status().content


@contextmanager
def _service(**place: Any) -> Iterator[httpx.Client]:
    with subprocess.Popen(SERVE, stdout=subprocess.PIPE, text=True, **place) as process:
        try:
            assert process.stdout
            url = next((line.split()[-1] for line in process.stdout if "listens on" in line), None)
            assert url, "pcdist serve did not start"
            with httpx.Client(base_url=url, timeout=PATIENCE) as http:
                deadline = time.monotonic() + PATIENCE
                while not http.get("/readyz").json().get("workers"):
                    assert time.monotonic() < deadline, "the service never got ready"
                    time.sleep(0.2)
                yield http
        finally:
            process.terminate()
    assert process.returncode == 0, f"pcdist serve ended with status {process.returncode}"


if __name__ == "__main__":
    whole = (
        check_place,
        check_compare,
        check_recordings,
        check_warm,
        check_without_redis,
        check_serve,
        check_light_client,
    )
    for check in whole if sys.argv[1] == "whole" else (check_only_our_names, check_neighbours):
        check()
        print(f"{check.__name__}: ok", flush=True)
