"""Keeps a lease or a lock alive while its holder computes."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from redis import RedisError

RENEWALS_PER_LEASE = 4
"""So a lease outlasts a few renewals that fail or come late."""


@contextmanager
def renewing(renew: Callable[[], object], lease_seconds: float) -> Iterator[None]:
    """Call `renew` from a thread until the block ends. A process that dies or freezes stops renewing."""
    ended = threading.Event()

    def beat() -> None:
        while not ended.wait(lease_seconds / RENEWALS_PER_LEASE):
            with suppress(RedisError):
                renew()

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        ended.set()
