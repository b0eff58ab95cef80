"""The API's process, which `pcdist serve` starts with a socket that already listens."""

import os
import signal
import socket
import sys
import threading

import structlog
import uvicorn

from pcdist_app.api.application import create_app
from pcdist_app.api.context import FrontContext
from pcdist_app.settings import Settings
from pcdist_worker.store_check import wait_for_store

_SHUTDOWN_SECONDS = 2
_KEEP_ALIVE_SECONDS = 75
"""Longer than clients and proxies keep an idle connection, so that we never close one that they are reusing."""

log = structlog.get_logger("pcdist.api")


def run_api(settings: Settings, listener: socket.socket) -> None:
    app = create_app(settings)
    threading.Thread(target=_warm, args=(app.state.context,), daemon=True).start()
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
    )
    # uvicorn raises the signal again as it ends. An orderly exit removes the helpers' temporary files.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    _Server(config, app.state.context).run([listener])


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, context: FrontContext) -> None:
        super().__init__(config)
        self._context = context

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """uvicorn waits for open requests before it tells the application, and would then cut them off."""
        self._context.watcher.close()
        await super().shutdown(sockets)


def _warm(context: FrontContext) -> None:
    """In the background, so that /healthz answers meanwhile. A process that cannot get ready must not linger."""
    try:
        wait_for_store(context.store, context.store.contents.place)
        context.helpers.warm()
    except Exception:
        log.exception("the API cannot start")
        os._exit(os.EX_SOFTWARE)
    context.warm = True
    log.info("ready")
