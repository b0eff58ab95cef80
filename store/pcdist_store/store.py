"""The Store: everything that the service keeps, behind one Redis connection pool."""

from typing import Any, NamedTuple

from redis import Redis
from redis.client import PubSub

from pcdist.client.errors import StoreFull
from pcdist_store import codec
from pcdist_store.cache import Cache
from pcdist_store.checkpoints import Checkpoints
from pcdist_store.jobs import Jobs
from pcdist_store.leases import Leases
from pcdist_store.objects import CIRCUIT, DATASET, REGRESSION_CIRCUIT
from pcdist_store.settings import MEBIBYTE, StoreSettings
from pcdist_store.shelf import Shelf

UPLOAD_SHARE, JOB_SHARE = 0.8, 0.9
"""How full Redis may be for an upload, and for a new job. The rest is for the jobs that were accepted."""

CONNECTION_OPTIONS: dict[str, Any] = {"socket_timeout": 5, "socket_connect_timeout": 2, "max_connections": 1000}
_WORKERS_CHANNEL = "workers"


class Memory(NamedTuple):
    used: int
    limit: int
    """0 if there is none."""
    policy: str


class Store:
    """Making one does not connect yet. It may be shared by threads, and by the children of a fork."""

    def __init__(self, settings: StoreSettings) -> None:
        assert settings.redis_url, "the command that starts a process gives it a Redis"
        self.redis = Redis.from_url(settings.redis_url, **CONNECTION_OPTIONS)
        self.circuits = Shelf(self.redis, CIRCUIT, memory_bytes=settings.process_cache_bytes)
        self.datasets = Shelf(self.redis, DATASET, memory_bytes=settings.process_cache_bytes)
        self.regression_circuits = Shelf(self.redis, REGRESSION_CIRCUIT, memory_bytes=settings.process_cache_bytes)
        self.cache = Cache(self.redis, settings)
        self.checkpoints = Checkpoints(self.redis, self.cache)
        self.jobs = Jobs(self.redis, settings, self.checkpoints)
        self.leases = Leases(self.redis, settings)

    @property
    def shelves(self) -> dict[str, Shelf[Any, Any]]:
        return {shelf.kind.name: shelf for shelf in vars(self).values() if isinstance(shelf, Shelf)}

    def check_format(self) -> None:
        """Mark an empty Redis as ours, and refuse one that a later pcdist has written to."""
        if (found := self.redis.get("pcdist:format")) is None:
            self.redis.set("pcdist:format", codec.FORMAT, nx=True)
        else:
            codec.check_format(int(found), "The data in Redis")

    def memory(self) -> Memory:
        info = self.redis.info("memory")
        return Memory(info["used_memory"], info["maxmemory"], info["maxmemory_policy"])

    def check_room(self, share: float, more_bytes: int = 0) -> None:
        used, limit, _ = self.memory()
        if limit and used + more_bytes > share * limit:
            raise StoreFull(
                f"Redis would hold {(used + more_bytes) / MEBIBYTE:.0f} MiB, over {share:.0%} of its limit of "
                f"{limit / MEBIBYTE:.0f} MiB. Delete circuits or datasets, or raise the limit "
                "(PCDIST_REDIS_MAX_BYTES, or `maxmemory` of your own Redis)."
            )

    def announce_worker(self) -> PubSub:
        """A worker counts as present while this subscription is open, which takes no writes to disk."""
        subscription = self.redis.pubsub()
        subscription.subscribe(_WORKERS_CHANNEL)
        return subscription

    def workers(self) -> int:
        return self.redis.pubsub_numsub(_WORKERS_CHANNEL)[0][1]
