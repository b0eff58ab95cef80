"""The Store: everything that the service keeps, in Redis and in files."""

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
from pcdist_store.contents import Contents
from pcdist_store.disk import Disk
from pcdist_store.jobs import CHANGES_CHANNEL, Jobs
from pcdist_store.leases import Leases
from pcdist_store.models import Models
from pcdist_store.objects import CIRCUIT, DATASET, DIGEST, REGRESSION_CIRCUIT
from pcdist_store.settings import MEBIBYTE, StoreSettings
from pcdist_store.shelf import Shelf

UPLOAD_SHARE, JOB_SHARE = 0.8, 0.9
"""How full Redis may be for an upload, and for a new job. The rest is for the jobs that were accepted."""

_WORKERS_CHANNEL = "workers"
_DELETING = "`pcdist files list` shows what takes the room: delete files, or set a model's `keep`."


class Memory(NamedTuple):
    used: int
    limit: int
    """0 if there is none."""
    policy: str
    data: int
    """What Redis would write to disk anew."""
    appended: int
    """The size of the file to which it appends each change."""


class Store:
    """Making one does not connect yet. It may be shared by threads, and by the children of a fork."""

    def __init__(self, settings: StoreSettings, *, patience_seconds: float = 5, **connection: Any) -> None:
        """An object store that does not answer is tried for `patience_seconds`."""
        assert settings.redis_url, "the command that starts a process gives it a Redis"
        self.redis = connect(settings.redis_url, **connection)
        self._disk = Disk(settings.redis_dir) if settings.redis_dir else None
        self.contents = contents = Contents(self.redis, settings.redis_url, settings.files_url, patience_seconds)
        self.models = models = Models(self.redis)
        memory = settings.process_cache_bytes
        self.circuits = Shelf(self.redis, contents, CIRCUIT, models.id_of, memory_bytes=memory)
        self.datasets = Shelf(self.redis, contents, DATASET, models.id_of, memory_bytes=memory)
        self.regression_circuits = Shelf(
            self.redis, contents, REGRESSION_CIRCUIT, models.id_of, memory_bytes=memory
        )
        self.digests = Shelf(self.redis, contents, DIGEST, models.id_of, memory_bytes=memory)
        self.cache = Cache(self.redis, settings)
        self.checkpoints = Checkpoints(self.redis, self.cache)
        self.jobs = Jobs(self.redis, settings, self.checkpoints)
        self.leases = Leases(self.redis, settings)

    @property
    def shelves(self) -> dict[str, Shelf[Any, Any]]:
        return {shelf.kind.name: shelf for shelf in vars(self).values() if isinstance(shelf, Shelf)}

    def check_format(self) -> None:
        """Mark an empty Redis as ours, and refuse one that a later pcdist has written to."""
        if (found := self.redis.get(codec.FORMAT_KEY)) is None:
            self.redis.set(codec.FORMAT_KEY, codec.FORMAT, nx=True)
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
            return StoreFull(f"Redis is full. {self._cure()}")
        if self._disk and (shortage := self._disk.shortage()):
            return shortage
        if "MISCONF" in str(error):
            return StoreFull("Redis cannot write to its disk, which is probably full. Free some space there.")
        return Unavailable(
            "Redis does not answer, or cannot write. Try again shortly. If it lasts, check its disk."
        )

    def memory(self) -> Memory:
        info = self.redis.info("memory", "persistence")
        sizes = info["used_memory_dataset"], info.get("aof_current_size", 0)
        return Memory(info["used_memory"], info["maxmemory"], info["maxmemory_policy"], *sizes)

    def check_room(self, share: float, more_bytes: int = 0) -> None:
        """Raises `StoreFull` unless contents of `more_bytes` fit, with Redis within `share` of its limit."""
        memory, into_redis = self.memory(), 0 if self.contents.url else more_bytes
        if memory.limit and (used := memory.used + into_redis) > share * memory.limit:
            raise StoreFull(
                f"Redis would hold {used / MEBIBYTE:.0f} MiB, over {share:.0%} of its limit of "
                f"{memory.limit / MEBIBYTE:.0f} MiB. {self._cure()}"
            )
        if more_bytes and self.contents.disk:
            # It may be Redis's disk too.
            self._check_files_disk(self.contents.disk, memory.data + more_bytes)
        if self._disk:
            margin = self._disk.margin() * (1 - share) / (1 - UPLOAD_SHARE)
            if shortage := self._disk.shortage(memory.data + 2 * into_redis + margin):
                self._compact(memory, MEBIBYTE)
                raise shortage

    def _cure(self) -> str:
        raising = "Raise the limit (PCDIST_REDIS_MAX_BYTES, or `maxmemory` of your own Redis)"
        if self.contents.url:
            return f"{raising}, or lower PCDIST_CACHE_BYTES or PCDIST_JOB_EXPIRY_SECONDS."
        return f"{raising}, or move the contents out with PCDIST_FILES_URL. {_DELETING}"

    def _check_files_disk(self, disk: Disk, needed: int) -> None:
        self.contents.place()  # This makes the folder.
        if disk.shortage(needed + disk.margin()):
            self.contents.collect()
            if shortage := disk.shortage(needed + disk.margin()):
                raise StoreFull(f"{shortage} {_DELETING}")

    def _compact(self, memory: Memory, least_gain: int) -> None:
        """Have Redis write its data anew beside the old file. Only that drops what was deleted."""
        if memory.appended > memory.data + least_gain and not (self._disk and self._disk.shortage(memory.data)):
            with suppress(ResponseError):  # It is at it already.
                self.redis.bgrewriteaof()

    def tidy(self) -> None:
        """The API calls this every second."""
        self.jobs.collect_temporary()
        self.contents.collect()

    def sweep(self) -> None:
        """The API calls this as it starts, and hourly. Any step may be killed, and the next call goes on."""
        self.contents.sweep()
        for kind in self.shelves:
            for key in self.contents.outdated(kind):
                self.contents.upgrade(key)
        memory = self.memory()
        self._compact(memory, memory.data + MEBIBYTE)

    def announce_worker(self) -> PubSub:
        """A worker counts as present while this subscription is open, which takes no writes to disk."""
        subscription = self.redis.pubsub()
        subscription.subscribe(_WORKERS_CHANNEL)
        return subscription

    def workers(self) -> int:
        return self.redis.pubsub_numsub(_WORKERS_CHANNEL)[0][1]
