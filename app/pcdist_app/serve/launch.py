"""Starts the whole service: Redis unless one is given, the API, and a worker."""

import ipaddress
import json
import os
import socket
import sys
import threading
import time
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException

from redis import RedisError

from pcdist.errors import PcdistError
from pcdist.runtime.threads import thread_count
from pcdist_app.serve.private_redis import start_redis
from pcdist_app.serve.supervisor import Child, Supervisor
from pcdist_app.settings import Settings
from pcdist_app.status_line import status_line
from pcdist_store import directory
from pcdist_store.connection import connect
from pcdist_store.contents import Contents

_PROBE_SECONDS = 0.25
_PCDIST = [sys.executable, "-m", "pcdist_app.cli"]
_SAFE_PATH = {"PYTHONSAFEPATH": "1"}
"""Keeps the working directory off the import path of each child, and of the processes that it starts."""


def launch(settings: Settings) -> bool:
    """Serve until a signal comes. False if a child refused to run."""
    _check_webhooks(settings)
    listener = _listen(settings)
    supervisor = Supervisor()
    supervisor.stop_on_signals()
    try:
        redis_url = settings.redis_url or start_redis(supervisor, settings)
        _prepare_store(settings, redis_url)
        supervisor.start(*_children(settings, redis_url, listener))
        host, port = listener.getsockname()[:2]
        print(f"pcdist listens on http://{f'[{host}]' if ':' in host else host}:{port}", flush=True)
        arguments = supervisor, settings, host, port
        threading.Thread(target=_follow_start, args=arguments, daemon=True).start()
        return supervisor.watch()
    finally:
        listener.close()
        supervisor.stop()


def _check_webhooks(settings: Settings) -> None:
    for url in settings.webhook_urls:
        from pcdist_app.api.webhooks import http_client

        http_client(url)


def _prepare_store(settings: Settings, redis_url: str) -> None:
    if not settings.redis_url:
        directory.mark_upgraded(settings.data_dir)
    # What is wrong with Redis is for the children to say.
    with suppress(RedisError), connect(redis_url) as redis:
        Contents(redis, redis_url, settings.files_url).reopen_choice()
        redis.connection_pool.disconnect()


def _follow_start(supervisor: Supervisor, settings: Settings, host: str, port: int) -> None:
    """Tell a person when the service is ready. Only then are the other kernels compiled, on idle cores."""
    began = time.monotonic()
    with status_line() as show:
        while not _is_ready(host, port, needs_worker=settings.workers != 0):
            show(f"Starting, {time.monotonic() - began:.0f} s. A first start may take half a minute.")
            if supervisor.stopping.wait(_PROBE_SECONDS):
                return
    if sys.stderr.isatty():
        print("Ready. Ctrl-C stops it.", file=sys.stderr, flush=True)
    if settings.compile_ahead:
        command = ["nice", "-n", "19", *_PCDIST, "warm"]
        supervisor.start(Child("compiler", command, os.environ | _SAFE_PATH, once=True))


def _is_ready(host: str, port: int, *, needs_worker: bool) -> bool:
    with suppress(OSError, HTTPException), closing(HTTPConnection(host, port, timeout=1)) as connection:
        connection.request("GET", "/readyz")
        reply = connection.getresponse()
        return reply.status == 200 and (json.load(reply)["workers"] > 0 or not needs_worker)
    return False


def _children(settings: Settings, redis_url: str, listener: socket.socket) -> list[Child]:
    # The URL may hold a password, so it stays out of the command line.
    given = {"PCDIST_REDIS_URL": redis_url, "PCDIST_HOST": settings.host, **_SAFE_PATH}
    if not settings.redis_url:
        given["PCDIST_REDIS_DIR"] = str(settings.data_dir)
    environment, descriptor = {**os.environ, **given}, listener.fileno()
    children = [Child("api", [*_PCDIST, "api", str(descriptor)], environment, files=[descriptor])]
    if processes := thread_count() if settings.workers is None else settings.workers:
        children.append(Child("worker", [*_PCDIST, "worker", "--processes", str(processes)], environment))
    return children


def _listen(settings: Settings) -> socket.socket:
    """We hold the socket, so callers wait while the API restarts, instead of being refused."""
    try:
        found = socket.getaddrinfo(settings.host, settings.port, type=socket.SOCK_STREAM)
        family, *_, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
        _check_exposure(settings, str(address[0]))
        listener = socket.create_server(address, family=family, backlog=2048)
    except OSError as error:
        raise PcdistError(
            f"Cannot listen on {settings.host}:{settings.port}: {error.strerror}. Give another --host or --port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _check_exposure(settings: Settings, address: str) -> None:
    if not (ipaddress.ip_address(address).is_loopback or settings.has_keys or settings.allow_unauthenticated):
        raise PcdistError(
            f"On {address}, anyone on the network could use this service. Set PCDIST_API_KEYS, or "
            "PCDIST_ALLOW_UNAUTHENTICATED=true if that is what you want."
        )
