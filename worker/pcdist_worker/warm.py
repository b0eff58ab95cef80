"""What a process does before it is ready: reach the store, and compile or load the common kernels."""

import os
import time

import redis.exceptions
import structlog

from pcdist_store.codec import NewerFormat
from pcdist_store.store import Store
from pcdist_worker.exercises import COMMON

log = structlog.get_logger("pcdist")


def wait_for_store(store: Store) -> None:
    """Wait until Redis answers, and end this process if it refuses us or holds data of a newer format."""
    attempts = 0
    while True:
        try:
            store.check_format()
            policy = store.memory().policy
            break
        except (NewerFormat, redis.exceptions.AuthenticationError) as error:
            log.error("this Redis cannot be used", reason=str(error))
            # The status tells `pcdist serve` that a restart would not help. We may not be in the main thread.
            os._exit(os.EX_CONFIG)
        except (redis.exceptions.ConnectionError, redis.exceptions.TimeoutError) as error:
            if attempts % 100 == 10:
                log.warning("waiting for Redis", reason=str(error))
            attempts += 1
            time.sleep(0.1)
    if policy != "noeviction":
        log.warning("Redis may drop circuits and jobs: set its maxmemory-policy to noeviction", policy=policy)


def warm_kernels() -> None:
    """Run each common kernel on a tiny input. Workers fork after this, so it must not start polars's threads."""
    for exercise in COMMON:
        exercise()
