"""The redis-server that `pcdist serve` runs for itself."""

import os
import shutil
import sys
import time
from pathlib import Path

from redis import Redis, RedisError

from pcdist.errors import PcdistError
from pcdist_app.serve.supervisor import Child, Supervisor
from pcdist_app.settings import Settings
from pcdist_store import directory
from pcdist_store.disk import Disk

_LOG = "redis.log"


def start_redis(supervisor: Supervisor, settings: Settings) -> str:
    """Lock the data directory, start Redis in it, wait until it has loaded its data, and return its URL."""
    program, place = _program(), settings.data_dir
    # Redis inherits the lock, so that no second one can ever write to the same files.
    lock = directory.lock(place)
    disk = Disk(place)
    if shortage := disk.shortage():
        raise shortage
    redis = Child("redis", [program, *_options(place, settings)], os.environ, files=[lock], obstacle=disk.shortage)
    supervisor.start(redis)
    url = directory.redis_url(place)
    while not answers(url) and not supervisor.stopping.is_set():
        if redis.status() is not None:
            raise PcdistError(_why_not(place / _LOG))
        time.sleep(0.02)
    return url


def _why_not(log: Path) -> str:
    last_lines = log.read_text(errors="replace").splitlines()[-10:] if log.exists() else []
    if any("RDB format version" in line for line in last_lines):
        return (
            f"A newer redis-server wrote the data in {log.parent}, and this one cannot read it. With the newer "
            "one on PATH, run `pcdist backup`; then `pcdist restore` works with any."
        )
    return f"redis-server could not start. See {log}."


def _program() -> str:
    """One beside our Python counts too: an environment need not be activated."""
    search_path = os.pathsep.join([*os.get_exec_path(), str(Path(sys.executable).parent)])
    if program := shutil.which("redis-server", path=search_path):
        return program
    raise PcdistError(
        "redis-server is not on PATH. Get it with `apt install redis-server`, `brew install redis` or "
        "`conda install -c conda-forge redis-server`, or set PCDIST_REDIS_URL."
    )


def _options(place: Path, settings: Settings) -> list[str]:
    options = {
        # Redis changes into this directory, so the socket's path is short however long the directory's is.
        "dir": place,
        "unixsocket": directory.SOCKET,
        "unixsocketperm": 600,
        "port": 0,
        "logfile": _LOG,
        "appendonly": "yes",
        "appendfsync": "always",
        "save": "",
        "maxmemory": settings.redis_max_bytes,
        "maxmemory-policy": "noeviction",
    }
    return [word for name, value in options.items() for word in (f"--{name}", str(value))]


def answers(url: str) -> bool:
    try:
        with Redis.from_url(url) as redis:
            return bool(redis.ping())
    except RedisError:
        return False
