"""A helper process of the API: see helpers.py. Importing this is the slow part of a start, done once for all."""

import asyncio
import gc
import signal
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

import structlog
from starlette.types import Message, Scope

import pcdist.formats.tables.reading  # noqa: F401  # polars, whose threads start only when it is used.
from pcdist_app.api.application import described_app
from pcdist_app.api.context import Context
from pcdist_app.api.helpers import CHUNK_BYTES, Head
from pcdist_app.settings import Settings
from pcdist_worker.compiling import warm_kernels
from pcdist_worker.logs import configure_logs

# What is loaded here lives to the end, and searching it for cycles would slow the start.
gc.disable()
app = described_app()
warm_kernels()
gc.freeze()
gc.enable()


def serve(pipe: Connection, settings: Settings) -> None:
    """Answer requests until the API has gone."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    configure_logs(settings.log_level)
    with suppress(OSError):
        # If the machine or the container runs out of memory, Linux then kills us, and not Redis or the API.
        Path("/proc/self/oom_score_adj").write_text("1000")
    app.state.context = Context(settings)
    with asyncio.Runner() as runner, suppress(EOFError, ConnectionError):
        while True:
            scope, logged = pipe.recv()
            head, body = runner.run(_Exchange(pipe).answer(scope, logged))
            pipe.send(head)
            for at in range(0, len(body), CHUNK_BYTES):
                pipe.send_bytes(body, at, min(CHUNK_BYTES, len(body) - at))
            pipe.send_bytes(b"")
            del body


class _Exchange:
    """One request, as the ASGI server that the routes expect."""

    def __init__(self, pipe: Connection) -> None:
        self._pipe = pipe
        self._more_body = True
        self._sent: list[Message] = []

    async def answer(self, scope: Scope, logged: dict[str, object]) -> tuple[Head, bytes]:
        structlog.contextvars.bind_contextvars(**logged)
        try:
            await app(scope, self._receive, self._send)
            start, *parts = self._sent
            return Head(start["status"], start["headers"]), b"".join(part["body"] for part in parts)
        except Exception:
            return Head(500, [], fault=traceback.format_exc()), b""
        finally:
            while self._more_body:
                await self._receive()

    async def _receive(self) -> Message:
        if not self._more_body:
            await asyncio.Future()  # Whoever listens for a hang-up now will hear none.
        chunk = self._pipe.recv_bytes()
        self._more_body = bool(chunk)
        return {"type": "http.request", "body": chunk, "more_body": self._more_body}

    async def _send(self, message: Message) -> None:
        self._sent.append(message)
