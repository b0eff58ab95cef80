"""What a process does first: reach the store, or say why it cannot be used."""

import os
import time
from itertools import count

import redis.exceptions
import structlog

from pcdist_store.codec import NewerFormat
from pcdist_store.store import Store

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
