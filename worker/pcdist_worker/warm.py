"""What a process does before it is ready: reach the store, and compile or load the common kernels."""

import fcntl
import os
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

import redis.exceptions
import structlog

from pcdist_store.codec import NewerFormat
from pcdist_store.store import Store
from pcdist_worker.compiling import all_compiled
from pcdist_worker.exercises import COMMON, exact

log = structlog.get_logger("pcdist")


def wait_for_store(store: Store) -> None:
    """Wait until Redis answers, and end this process if it cannot be used."""
    for attempt in count():
        try:
            store.check_format()
            store.check_rights()
            policy = store.memory().policy
            break
        except (NewerFormat, redis.exceptions.RedisError) as error:
            if reason := _lasting(error):
                log.error("this Redis cannot be used", reason=reason)
                # The status tells `pcdist serve` that a restart would not help. We may not be in the main thread.
                os._exit(os.EX_CONFIG)
            if attempt % 100 == 10:
                log.warning("waiting for Redis", reason=str(error))
            time.sleep(0.1)
    if policy != "noeviction":
        log.warning("Redis may drop circuits and jobs: set its maxmemory-policy to noeviction", policy=policy)


def _lasting(error: Exception) -> str | None:
    """The cause and the cure of an error that waiting does not end."""
    text = str(error).rstrip(".")
    if isinstance(error, redis.exceptions.NoPermissionError):
        return f"{text}. Give the user all keys, channels and commands: `ACL SETUSER NAME ~* &* +@all`."
    if "CERTIFICATE_VERIFY_FAILED" in text:
        return f"{text}. If the certificate is your own, add `?ssl_ca_certs=PATH` to PCDIST_REDIS_URL."
    if isinstance(error, NewerFormat | redis.exceptions.AuthenticationError) or "DB index" in text:
        return f"{text}."
    return None


def warm_kernels() -> None:
    """Load the common kernels. On a first start, compile only those of an exact distance: the rest can follow.

    Workers and the API's helpers fork after this, so it must not start polars's threads.
    """
    with Path(__file__).open() as turn:
        # One process compiles, and the others then find the kernels on disk. Some file systems have no locks.
        with suppress(OSError):
            fcntl.flock(turn, fcntl.LOCK_EX)
        exact()
    for exercise in COMMON if all_compiled() else ():
        exercise()
