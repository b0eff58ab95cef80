"""A `pcdist serve` of our own, on loopback, by default with a temporary data directory."""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import httpx

import pcdist
from benchmarks.page import Figures
from pcdist.formats.writing import write_circuit

PCDIST = Path(sys.executable).with_name("pcdist")
EXAMPLES = pcdist.examples.path("robot_before.json"), pcdist.examples.path("robot_after.json")
PATIENCE = 300
WAIT = {"Prefer": f"wait={PATIENCE}"}


class Server(NamedTuple):
    url: str
    pid: int
    data: Path
    start_seconds: float = 0.0

    def client(self) -> httpx.Client:
        return httpx.Client(base_url=self.url, timeout=PATIENCE, trust_env=False)


def environment() -> dict[str, str]:
    """Default settings, so no Redis of the user's is touched, and bytecode as in an ordinary install."""
    dropped = ("PCDIST_", "PYTHONDONTWRITEBYTECODE")
    return {name: value for name, value in os.environ.items() if not name.startswith(dropped)}


@contextmanager
def serving(workers: int, data: Path | None = None, **settings: object) -> Iterator[Server]:
    given = {f"PCDIST_{name.upper()}": str(value) for name, value in ({"compile_ahead": False} | settings).items()}
    with tempfile.TemporaryDirectory() as directory, (log := Path(directory, "log")).open("w") as output:
        data = data or Path(directory, "data")
        options = [
            "--host",
            "127.0.0.1",
            "--port",
            "0",
            "--data-dir",
            str(data),
            "--workers",
            str(workers),
        ]
        with subprocess.Popen(
            [PCDIST, "serve", *options], stdout=output, stderr=output, env=environment() | given
        ) as process:
            try:
                yield _when_ready(process, log, data, workers)
            finally:
                process.terminate()


def _when_ready(process: subprocess.Popen[bytes], log: Path, data: Path, workers: int) -> Server:
    began = time.monotonic()

    def wait(condition: Callable[[], object]) -> None:
        while not condition():
            if process.poll() is not None or time.monotonic() > began + PATIENCE:
                raise RuntimeError(f"The service did not start:\n{log.read_text()}")
            time.sleep(0.1)

    def addresses() -> list[str]:
        return re.findall(r"listens on (\S+)\n", log.read_text())

    wait(addresses)
    server = Server(addresses()[0], process.pid, data)
    with server.client() as http:
        wait(lambda: http.get("/readyz").json().get("workers") == workers)
    return server._replace(start_seconds=time.monotonic() - began)


def upload(http: httpx.Client, p: pcdist.Circuit, q: pcdist.Circuit) -> dict[str, str]:
    return {
        side: http.post("/v1/circuits", content=write_circuit(circuit)).raise_for_status().json()["id"]
        for side, circuit in (("p", p), ("q", q))
    }


def computed(http: httpx.Client, request: Figures) -> pcdist.Distance:
    """The answer of an exact job that a worker really ran."""
    job = http.post("/v1/l1/exact", json=request, headers=WAIT).raise_for_status().json()
    if job["status"] != "succeeded" or job["cached"]:
        raise RuntimeError(f"The job failed, or came from the cache: {job}")
    return pcdist.Distance.model_validate(job["result"])
