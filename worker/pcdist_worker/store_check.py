"""What a process does first: reach the store, or say why it cannot be used."""

import os
import time
from collections.abc import Callable

import redis.exceptions
import structlog

from pcdist.client.errors import ServiceError
from pcdist_store.codec import NewerFormat
from pcdist_store.contents import NoServiceYet, UnusableStore
from pcdist_store.store import Store

_WARNING_SECONDS = 10
_STARTING_SECONDS = 20
"""On a first start, a worker may be up this long before the API that was started with it."""

log = structlog.get_logger("pcdist")


def wait_for_store(store: Store, check_contents: Callable[[], object]) -> None:
    """Wait until Redis and the files answer, and end this process if they cannot be used."""
    warn_at, started_by = time.monotonic() + 1, time.monotonic() + _STARTING_SECONDS
    while True:
        try:
            store.check_format()
            store.check_rights()
            policy = store.memory().policy
            check_contents()
            break
        except (NewerFormat, ServiceError, redis.exceptions.RedisError) as error:
            if reason := _lasting(error):
                log.error("this store cannot be used", reason=reason)
                # The status tells `pcdist serve` that a restart would not help. We may not be in the main thread.
                os._exit(os.EX_CONFIG)
            if time.monotonic() > max(warn_at, started_by if isinstance(error, NoServiceYet) else 0):
                log.warning("waiting for the store", reason=str(error))
                warn_at = time.monotonic() + _WARNING_SECONDS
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
    if isinstance(error, NewerFormat | UnusableStore | redis.exceptions.AuthenticationError) or "DB index" in text:
        return f"{text}."
    return None
