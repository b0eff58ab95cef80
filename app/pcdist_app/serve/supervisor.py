"""Keeps a few child processes running, and leaves none behind, even if this process is killed."""

import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

import structlog

_POLL_SECONDS = 0.05
_STOP_SECONDS = 10
_HEALTHY_SECONDS = 30
"""A child that ran so long is started again without the pause of earlier crashes."""
_LONGEST_PAUSE_SECONDS = 10
_TETHER = ["/bin/sh", "-c", "read line; kill -s KILL 0"]
"""Joins a child's process group, and kills that group when its input, a pipe from us, closes."""

log = structlog.get_logger("pcdist.serve")


class Child:
    def __init__(
        self,
        name: str,
        command: Sequence[str],
        environment: Mapping[str, str],
        *,
        files: Sequence[int] = (),
        obstacle: Callable[[], Exception | None] = lambda: None,
        once: bool = False,
    ) -> None:
        """While there is an `obstacle`, a child that has died would only die again, and is not restarted."""
        self.name, self._obstacle, self._once = name, obstacle, once
        self._command, self._environment, self._files = command, environment, files
        self._pause = 0.0
        self._restart_at: float | None = None

    def start(self) -> None:
        self._process = subprocess.Popen(
            self._command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            env=self._environment,
            pass_fds=self._files,
            process_group=0,
        )
        self._tether = subprocess.Popen(_TETHER, stdin=subprocess.PIPE, process_group=self._process.pid)
        self._started_at, self._restart_at = time.monotonic(), None
        log.info("started", child=self.name, pid=self._process.pid)

    def status(self) -> int | None:
        """None while it runs."""
        return self._process.poll()

    def revive(self) -> None:
        """Restart it if it has died: at once the first time, and more slowly if it keeps dying."""
        if self._restart_at is None and self.status() is not None and not self._once:
            log.warning("died", child=self.name, status=self.status())
            if obstacle := self._obstacle():
                log.error("cannot restart yet", child=self.name, reason=str(obstacle))
            self._kill_group()
            if time.monotonic() - self._started_at > _HEALTHY_SECONDS:
                self._pause = 0.0
            self._restart_at = time.monotonic() + self._pause
            self._pause = min(2 * self._pause + 0.1, _LONGEST_PAUSE_SECONDS)
        if self._restart_at is not None and time.monotonic() >= self._restart_at and not self._obstacle():
            self.start()

    def ask_to_stop(self) -> None:
        self._process.terminate()

    def stop(self) -> None:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_STOP_SECONDS)
        self._kill_group()

    def _kill_group(self) -> None:
        if self._tether.returncode is None:
            # Until we wait for the tether, its group's id cannot go to another process.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._tether.communicate()
        self._process.wait()


class Supervisor:
    """Children are added in stages. A stage is stopped before the ones that it depends on."""

    def __init__(self) -> None:
        self._stages: list[Sequence[Child]] = []
        self.stopping = threading.Event()

    def stop_on_signals(self) -> None:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            # Under nohup, a hang-up stays ignored.
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, lambda *_: self.stopping.set())

    def start(self, *children: Child) -> None:
        for child in children:
            child.start()
        self._stages.append(children)

    def watch(self) -> bool:
        """Until a signal comes, or a child says that its configuration is wrong. True in the first case."""
        while not self.stopping.is_set():
            for child in (child for stage in self._stages for child in stage):
                if child.status() == os.EX_CONFIG:
                    return False
                child.revive()
            time.sleep(_POLL_SECONDS)
        return True

    def stop(self) -> None:
        for stage in reversed(self._stages):
            for child in stage:
                child.ask_to_stop()
            for child in stage:
                child.stop()
