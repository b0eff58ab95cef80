"""The API's helper processes, which answer whatever takes time or memory, one request at a time.

The API itself only passes bytes to and fro. So no file, body or reply can make it grow or hold up its event loop,
and work that nobody waits for any more can be killed. helper_process.py is the other end.
"""

import asyncio
import multiprocessing
import signal
from collections.abc import Iterator
from functools import partial
from importlib import import_module
from multiprocessing import forkserver
from multiprocessing.connection import Connection
from tempfile import SpooledTemporaryFile
from typing import IO, NamedTuple

import anyio
import psutil
import structlog
from starlette.responses import Response, StreamingResponse
from starlette.types import Scope

from pcdist.client.errors import TooLarge
from pcdist_app.settings import Settings
from pcdist_store.settings import MEBIBYTE

CHUNK_BYTES = MEBIBYTE
_SCOPE = ("type", "http_version", "method", "scheme", "server", "path", "root_path", "query_string", "headers")
_OUT_OF_MEMORY = (-signal.SIGABRT, -signal.SIGKILL)
"""How a process ends when polars cannot allocate, and when the system wants its memory."""
_WATCH_SECONDS = 0.02
_IDLE_SECONDS = 60
_KEPT_BYTES = 512 * MEBIBYTE
"""Allocators keep what a large request took, so a helper that has grown by more, beside its cache, is replaced."""

_OTHER_END = "pcdist_app.api.helper_process"
# Each helper is a fork of one process that has imported the routes and loaded the common kernels.
_processes = multiprocessing.get_context("forkserver")
_processes.set_forkserver_preload([_OTHER_END])


class Head(NamedTuple):
    """What a helper sends before the body of its reply."""

    status: int
    headers: list[tuple[bytes, bytes]]
    fault: str = ""
    """The traceback, if the request met a fault of ours."""


def begin_loading() -> None:
    """Start the process that helpers are forks of, without waiting for it. It takes as long as the API itself."""
    forkserver.ensure_running()


def out_of_memory(settings: Settings) -> TooLarge:
    return TooLarge(
        "The request needs more memory than the machine has free, or than its limit of "
        f"{settings.max_request_memory_bytes / MEBIBYTE:,.0f} MiB (PCDIST_MAX_REQUEST_MEMORY_BYTES). "
        "A compressed file can be far larger than it looks."
    )


def spool() -> IO[bytes]:
    """Bodies wait on disk, so that neither a queue nor a slow caller holds memory or a helper."""
    return SpooledTemporaryFile(CHUNK_BYTES // 4)


class Helpers:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._idle: dict[_Helper, asyncio.TimerHandle | None] = {}
        self._threads = anyio.CapacityLimiter(float("inf"))

    def warm(self) -> None:
        """Returns once a helper is ready."""
        self._idle[_Helper(self._settings).started()] = None

    async def answer(self, scope: Scope, body: IO[bytes]) -> Response:
        """If this is cancelled, the helper is killed."""
        helper = self._take()
        exchange = partial(helper.exchange, {name: scope[name] for name in _SCOPE}, body)
        try:
            head, reply = await anyio.to_thread.run_sync(exchange, abandon_on_cancel=True, limiter=self._threads)
        except BaseException:
            helper.kill()
            raise
        kept = _KEPT_BYTES + self._settings.process_cache_bytes
        if helper.growth() > min(kept, self._settings.max_request_memory_bytes / 2):
            helper.kill()
        else:
            self._idle[helper] = asyncio.get_running_loop().call_later(_IDLE_SECONDS, self._retire, helper)
        if head.fault:
            raise RuntimeError(f"A helper process failed:\n{head.fault}")
        return _response(head, reply)

    def close(self) -> None:
        for helper in self._idle:
            helper.kill()

    def _retire(self, helper: "_Helper") -> None:
        if len(self._idle) > 1:
            del self._idle[helper]
            helper.kill()

    def _take(self) -> "_Helper":
        """The one used last, which is the likeliest to hold the request's circuits."""
        while self._idle:
            helper, retirement = self._idle.popitem()
            if retirement:
                retirement.cancel()
            if helper.is_alive():
                return helper
        return _Helper(self._settings)


class _Helper:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._pipe, self._its_end = _processes.Pipe()
        self._process = _processes.Process(target=_serve, args=(self._its_end, settings), daemon=True)
        self._killed = False

    def started(self) -> "_Helper":
        if self._process.pid is None:
            with self._its_end:
                self._process.start()
            self._watched = psutil.Process(self._process.pid)
            self._at_start = self._watched.memory_info().rss
        # The caller may have gone while it started.
        if self._killed:
            self.kill()
        return self

    def is_alive(self) -> bool:
        return not self._pipe.poll()

    def growth(self) -> int:
        try:
            return self._watched.memory_info().rss - self._at_start
        except psutil.NoSuchProcess:
            return 0

    def exchange(self, scope: Scope, body: IO[bytes]) -> tuple[Head, IO[bytes]]:
        self.started()
        reply = spool()
        try:
            self._pipe.send((scope, structlog.contextvars.get_contextvars()))
            for chunk in iter(partial(body.read, CHUNK_BYTES), b""):
                self._pipe.send_bytes(chunk)
            self._pipe.send_bytes(b"")
            # A limit of the system's would make allocations fail, and compiled libraries can then hang.
            while not self._pipe.poll(_WATCH_SECONDS):
                if self.growth() > self._settings.max_request_memory_bytes:
                    self.kill()
            head = self._pipe.recv()
            for chunk in iter(self._pipe.recv_bytes, b""):
                reply.write(chunk)
        except (EOFError, ConnectionError):
            self._process.join()
            if self._killed or self._process.exitcode in _OUT_OF_MEMORY:
                raise out_of_memory(self._settings) from None
            raise RuntimeError(f"A helper process ended with status {self._process.exitcode}.") from None
        return head, reply

    def kill(self) -> None:
        self._killed = True
        if self._process.pid is not None:
            self._process.kill()


def _serve(pipe: Connection, settings: Settings) -> None:
    """The API names the other end, but does not import it."""
    import_module(_OTHER_END).serve(pipe, settings)


def _response(head: Head, reply: IO[bytes]) -> Response:
    size = reply.tell()
    reply.seek(0)
    content = _chunks(reply)
    response = Response(b"".join(content)) if size <= CHUNK_BYTES else StreamingResponse(content)
    response.status_code, response.raw_headers = head.status, head.headers
    return response


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        yield from iter(partial(file.read, CHUNK_BYTES), b"")
