"""The Store: everything that the service keeps, behind one Redis connection pool."""

from contextlib import suppress
from typing import Any, NamedTuple

from redis import RedisError
from redis.client import PubSub
from redis.exceptions import OutOfMemoryError, ResponseError

from pcdist.client.errors import ServiceError, StoreFull, Unavailable
from pcdist_store import codec
from pcdist_store.cache import Cache
from pcdist_store.checkpoints import Checkpoints
from pcdist_store.connection import connect
from pcdist_store.disk import Disk
from pcdist_store.jobs import CHANGES_CHANNEL, Jobs
from pcdist_store.leases import Leases
from pcdist_store.models import Models
from pcdist_store.objects import CIRCUIT, DATASET, REGRESSION_CIRCUIT
from pcdist_store.settings import MEBIBYTE, StoreSettings
from pcdist_store.shelf import Shelf

UPLOAD_SHARE, JOB_SHARE = 0.8, 0.9
"""How full Redis may be for an upload, and for a new job. The rest is for the jobs that were accepted."""

FORMAT_KEY = "pcdist:format"
_WORKERS_CHANNEL = "workers"


class Memory(NamedTuple):
    used: int
    limit: int
    """0 if there is none."""
    policy: str


class Store:
    """Making one does not connect yet. It may be shared by threads, and by the children of a fork."""

    def __init__(self, settings: StoreSettings, **connection: Any) -> None:
        assert settings.redis_url, "the command that starts a process gives it a Redis"
        self.redis = connect(settings.redis_url, **connection)
        self._disk = Disk(settings.redis_dir) if settings.redis_dir else None
        self.models = models = Models(self.redis)
        memory = settings.process_cache_bytes
        self.circuits = Shelf(self.redis, CIRCUIT, models.id_of, memory_bytes=memory)
        self.datasets = Shelf(self.redis, DATASET, models.id_of, memory_bytes=memory)
        self.regression_circuits = Shelf(self.redis, REGRESSION_CIRCUIT, models.id_of, memory_bytes=memory)
        self.cache = Cache(self.redis, settings)
        self.checkpoints = Checkpoints(self.redis, self.cache)
        self.jobs = Jobs(self.redis, settings, self.checkpoints)
        self.leases = Leases(self.redis, settings)

    @property
    def shelves(self) -> dict[str, Shelf[Any, Any]]:
        return {shelf.kind.name: shelf for shelf in vars(self).values() if isinstance(shelf, Shelf)}

    def check_format(self) -> None:
        """Mark an empty Redis as ours, and refuse one that a later pcdist has written to."""
        if (found := self.redis.get(FORMAT_KEY)) is None:
            self.redis.set(FORMAT_KEY, codec.FORMAT, nx=True)
        else:
            codec.check_format(int(found), "The data in Redis")

    def check_rights(self) -> None:
        """Raises `NoPermissionError`. Since Redis 7 a new user may use no channel, which would show only later."""
        self.redis.eval("return 1", 0)
        for channel in (CHANGES_CHANNEL, _WORKERS_CHANNEL):
            self.redis.publish(channel, "")
        with self.redis.pubsub() as subscription:
            subscription.subscribe(CHANGES_CHANNEL)
            subscription.get_message(timeout=1)

    def explained(self, error: RedisError) -> ServiceError:
        """What to tell a caller whose request has met this."""
        if isinstance(error, OutOfMemoryError):
            return StoreFull("Redis is full. Delete circuits or datasets, or raise its limit.")
        if self._disk and (shortage := self._disk.shortage()):
            return shortage
        if "MISCONF" in str(error):
            return StoreFull("Redis cannot write to its disk, which is probably full. Free some space there.")
        return Unavailable(
            "Redis does not answer, or cannot write. Try again shortly. If it lasts, check its disk."
        )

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
        if self._disk:
            self._check_disk(self._disk, share, more_bytes)

    def _check_disk(self, disk: Disk, share: float, more_bytes: int) -> None:
        """Now and then Redis writes its data anew beside the old file, and only that drops what was deleted."""
        info = self.redis.info("memory", "persistence")
        data, margin = info["used_memory_dataset"], disk.margin() * (1 - share) / (1 - UPLOAD_SHARE)
        if shortage := disk.shortage(data + 2 * more_bytes + margin):
            if info.get("aof_current_size", 0) > data + MEBIBYTE and not disk.shortage(data):
                with suppress(ResponseError):  # It is at it already.
                    self.redis.bgrewriteaof()
            raise shortage

    def announce_worker(self) -> PubSub:
        """A worker counts as present while this subscription is open, which takes no writes to disk."""
        subscription = self.redis.pubsub()
        subscription.subscribe(_WORKERS_CHANNEL)
        return subscription

    def workers(self) -> int:
        return self.redis.pubsub_numsub(_WORKERS_CHANNEL)[0][1]
