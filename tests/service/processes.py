"""Real processes on loopback for the service's tests: `pcdist serve`, `pcdist worker`, Redis and MinIO."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import httpx
import psutil
import redis

PCDIST = [str(Path(sys.executable).parent / "pcdist")]
PATIENCE = 200
"""Seconds. It is only used up by a failing test, or by a first start that compiles the kernels."""
QUICK = {"slice_seconds": 0.2, "reconcile_seconds": 0.1, "compile_ahead": False}


def eventually(condition, seconds=PATIENCE):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def environment(**settings):
    """Ours, with these settings alone. Python may keep bytecode, which halves the time that a start takes."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("PCDIST_")}
    kept.pop("PYTHONDONTWRITEBYTECODE", None)
    return kept | {f"PCDIST_{name.upper()}": str(value) for name, value in settings.items()}


def send(number, processes):
    """Signal those that are still there, and return the time."""
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)
    return datetime.now(UTC)


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    return True


class Command:
    """A `pcdist` command that keeps running, with its output in a file."""

    def __init__(self, arguments, log, *, cwd=None, program=PCDIST, **settings):
        self.log = log
        with log.open("wb") as output:
            self.process = psutil.Popen(
                [*program, *map(str, arguments)],
                stdout=output,
                stderr=output,
                env=environment(**settings),
                cwd=cwd,
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        """An orderly stop takes seconds, and has a test of its own."""
        with suppress(psutil.NoSuchProcess):
            send(signal.SIGKILL, [self.process, *self.process.children(recursive=True)])
        return self.process.wait(PATIENCE)

    def records(self):
        return [json.loads(line) for line in self.log.read_text().splitlines() if line.endswith("}")]


class Serve(Command):
    def __init__(self, directory, *, workers=1, cwd=None, **settings):
        self.data = directory / "data"
        directory.mkdir(parents=True, exist_ok=True)
        arguments = ["serve", "--port", 0, "--data-dir", self.data, "--workers", workers]
        super().__init__(arguments, directory / "serve.log", cwd=cwd, **QUICK | settings)
        self.url = eventually(self._address)[0]
        self.http = httpx.Client(base_url=self.url, timeout=PATIENCE, trust_env=False)

    def _address(self):
        assert self.process.poll() is None, self.log.read_text()
        return re.search(r"http://\S+(?=\n)", self.log.read_text())

    def ready(self, workers=1):
        def is_ready():
            assert self.process.poll() is None, self.log.read_text()
            with suppress(httpx.TransportError):
                return self.http.get("/readyz").json().get("workers") == workers

        eventually(is_ready)
        return self

    def child(self, name):
        """The latest process that the supervisor started as "redis", "api" or "worker"."""
        starts = [record for record in self.records() if record["event"] == "started" and record["child"] == name]
        return psutil.Process(starts[-1]["pid"])

    def stop(self):
        self.http.close()
        return super().stop()


class RedisServer:
    """One that keeps nothing on disk."""

    def __init__(self, directory):
        self._directory = directory
        self.url = f"unix://{directory}/redis.sock"
        self.client = redis.Redis.from_url(self.url)
        self.start()

    def start(self):
        options = ["--port", "0", "--unixsocket", "redis.sock", "--save", "", "--dir", self._directory]
        self.process = subprocess.Popen(["redis-server", *options], stdout=subprocess.DEVNULL)
        eventually(self._answers)

    def stop(self):
        self.process.kill()
        self.process.wait()

    def _answers(self):
        with suppress(redis.ConnectionError):
            return self.client.ping()


class Minio:
    """A real S3 server, with the bucket `logs`."""

    USER, PASSWORD = "pcdist", "only-for-tests"

    def __init__(self, directory):
        (directory / "logs").mkdir()
        self._directory, self._address = directory, f"127.0.0.1:{free_port()}"
        self.url = f"http://{self._address}"
        self.start()

    def start(self):
        settings = {"ROOT_USER": self.USER, "ROOT_PASSWORD": self.PASSWORD, "UPDATE": "off", "BROWSER": "off"}
        self._process = subprocess.Popen(
            ["minio", "server", "--quiet", "--address", self._address, self._directory],
            env=os.environ | {f"MINIO_{name}": value for name, value in settings.items()},
            stdout=subprocess.DEVNULL,
        )
        eventually(self._answers)

    def stop(self):
        self._process.kill()
        self._process.wait()

    def _answers(self):
        with suppress(httpx.TransportError):
            return httpx.get(f"{self.url}/minio/health/cluster", trust_env=False).is_success
