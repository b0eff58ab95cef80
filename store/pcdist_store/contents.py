"""The contents of stored objects: in files, or else in Redis. Their records are always in Redis.

A file is written first, under a name that is used once, and then recorded. It is deleted only after its record.
So a kill can leave a file without a record, which is collected, but never a record without its file.
The rules are in lua/contents.lua.
"""

import errno
import hashlib
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, NamedTuple

from redis import Redis

from pcdist.client.errors import DamagedContent, StoreFull, Unavailable
from pcdist_store import blobs, codec, directory
from pcdist_store.disk import Disk
from pcdist_store.files import Bucket, Folder
from pcdist_store.heartbeat import renewing
from pcdist_store.scripts import Script

WRITING_SECONDS = 20
"""How long a writer may be silent before its files are collected."""
IN_REDIS = "redis"
_PLACE_KEY, _LOOSE_KEY = "contents:place", "contents:loose"
_MARK = "mark"


class NoServiceYet(Unavailable):
    """The service has not yet said where the contents are."""


class UnusableStore(Unavailable):
    """This process was given another store than the service's, or one that it may not use."""


class Content(NamedTuple):
    digest: str
    data: bytes


class Written(NamedTuple):
    """The arguments of `keep_content` in lua/common.lua."""

    size: int
    file: str
    staging: str
    """The key of the chunks that wait in Redis or, for a file, that of its writer's lease."""
    chunks: int = 0
    last: bytes = b""


class Contents:
    def __init__(self, redis: Redis, redis_url: str, files_url: str | None, patience_seconds: float = 0) -> None:
        self.url = url = files_url or directory.default_files(redis_url)
        """None if the contents stay in Redis."""
        self._redis = redis
        # Moving contents out of a full Redis is what empties it.
        self._script = Script(redis, "contents", when_full=True)
        self._files: Folder | Bucket | None = None
        if url:
            self._files = Bucket(url, patience_seconds) if url.startswith("s3://") else Folder(url)
        self.disk = Disk(self._files.path) if isinstance(self._files, Folder) else None
        self._checked_place = ""

    def place(self, *, may_claim: bool = True) -> str:
        """The service's own folder among the files, or `IN_REDIS`. The first to ask claims it.

        Each Redis has a folder of its own, so that services which share a bucket never collect each other's files.
        """
        found: Any = self._redis.mget(codec.FORMAT_KEY, _PLACE_KEY)
        codec.check_format(int(found[0] or 0), "The data in Redis")
        if not (found[1] or may_claim):
            raise NoServiceYet("No `pcdist serve` of this release has started on this Redis yet.")
        place = (found[1] or self._claim()).decode()
        if place != self._checked_place:
            self._check(place)
            self._checked_place = place
        return place

    def reopen_choice(self) -> None:
        """Let a service that kept its contents in Redis take up files, unless some of its processes still run."""
        if self.url and self._redis.get(_PLACE_KEY) == IN_REDIS.encode():
            channels: Any = self._redis.pubsub_channels()
            # Each of our processes listens to a channel. Redis's own begin with two underscores.
            if all(channel.startswith(b"__") for channel in channels):
                self._script("unclaim", IN_REDIS)

    def read(self, key: str) -> Content | None:
        """None if there is no such record. Raises `DamagedContent` if the content is not what was stored."""
        look: Any = partial(self._redis.hmget, key, ["digest", "file", "name", "created_at"])
        record = look()
        while record[0]:
            digest, file, name, _ = (field.decode() if field else "" for field in record)
            data = self._read_file(file) if file else blobs.read(self._redis, f"{key}:data")
            if data is not None and hashlib.sha256(data).hexdigest() == digest:
                return Content(digest, data)
            # It may have been moved, mended or deleted while we read.
            earlier, record = record, look()
            if record == earlier:
                where = f"The file {self.url}/{file}" if file else f"The key {key}:data in Redis"
                what = key.replace(":", " ") + (f" ({name})" if name else "")
                raise DamagedContent(
                    f"{where} {'is missing' if data is None else 'has been altered'}. It held {what}. "
                    "Put it back from a copy, upload the same data again, or delete what it held."
                )
        return None

    @contextmanager
    def writing(self, key: str, data: bytes) -> Iterator[Written]:
        """Writes the content of the object under `key`. Unless the block records it, it is collected."""
        if not self.url:
            self.place()
            yield Written(len(data), "", *blobs.stage(self._redis, data))
            return
        with self.reserving([key]) as (lease, names):
            self.write_file(names[key], data)
            yield Written(len(data), names[key], lease)

    @contextmanager
    def reserving(self, keys: Iterable[str]) -> Iterator[tuple[str, dict[str, str]]]:
        """Gives a lease, and a new file's name for each key. A file may be recorded only while the lease lasts."""
        place, token = self.place(), uuid.uuid4().hex[:16]
        lease, names = (
            f"contents:writing:{token}",
            {key: f"{place}/{key.replace(':', '.')}.{token}" for key in keys},
        )
        self._script("reserve", lease, WRITING_SECONDS, *names.values())
        with renewing(partial(self._redis.expire, lease, WRITING_SECONDS), WRITING_SECONDS):
            yield lease, names

    def write_file(self, name: str, data: bytes) -> None:
        with self._using() as files:
            files.write(name, data)

    def collect(self) -> None:
        """Delete the files whose record was deleted, or whose writer has given up."""
        while self.url and (names := self._script("unrecorded")):
            self.place()
            with self._using() as files:
                for name in names:
                    files.delete(name.decode())
            self._redis.srem(_LOOSE_KEY, *names)

    def sweep(self) -> None:
        """Find the files that Redis knows nothing of, such as those that are newer than its snapshot."""
        if (place := self.place()) != IN_REDIS:
            with self._using() as files:
                names = files.names(place)
            for at in range(0, len(names), 1000):
                self._script("suspect", *names[at : at + 1000])

    def upgrade(self, key: str) -> None:
        """Move a content from Redis to its file, and note its size, which earlier releases did not."""
        digest, data = self._redis.hget(key, "digest"), blobs.read(self._redis, f"{key}:data")
        if not (digest and data):
            return
        if not self.url:
            self._script("measure", key, digest, len(data))
            return
        self.place()
        if self.disk and (shortage := self.disk.shortage(len(data) + self.disk.margin() / 2)):
            raise shortage
        with self.writing(key, data) as written:
            self._script("move", key, digest, *written)

    def outdated(self, kind: str) -> list[str]:
        """The keys of the objects that wait for `upgrade`."""
        return [key.decode() for key in self._script("lacking", kind, "file" if self.url else "bytes")]

    def _claim(self) -> bytes:
        place = uuid.uuid4().hex[:16] if self.url else IN_REDIS
        if self.url:
            with self._using() as files:
                files.make_folder(place)
                files.write(f"{place}/{_MARK}", b"")
        return self._script("claim", place, codec.FORMAT)

    def _check(self, place: str) -> None:
        if place == IN_REDIS:
            if self.url:
                raise UnusableStore(
                    f"The service keeps its contents in Redis, but this process was given {self.url}. Unset "
                    "PCDIST_FILES_URL. To move them there, stop all processes and start `pcdist serve` with it."
                )
            return
        if not self.url:
            raise UnusableStore(
                "The service keeps its contents in files, but this process was given none. "
                "Give it the service's PCDIST_FILES_URL."
            )
        try:
            with self._using(FileNotFoundError) as files:
                files.read(f"{place}/{_MARK}")
        except FileNotFoundError:
            raise UnusableStore(
                f"{self.url} is not where the service keeps its files, since it has no {place}/{_MARK}. Give this "
                "process the service's PCDIST_FILES_URL. If the files are lost, make that one anew, empty."
            ) from None

    def _read_file(self, name: str) -> bytes | None:
        self.place()
        with suppress(FileNotFoundError), self._using(FileNotFoundError) as files:
            return files.read(name)
        return None

    @contextmanager
    def _using(self, *expected: type[OSError]) -> Iterator[Folder | Bucket]:
        assert self._files
        try:
            yield self._files
        except expected:
            raise
        except OSError as error:
            cause = f"{self.url} cannot be used: {(error.strerror or str(error)).rstrip('.')}."
            if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise StoreFull(f"{cause} Free some space on its disk.") from None
            if isinstance(error, ConnectionError):
                raise Unavailable(f"{cause} Try again shortly. If it lasts, check the AWS_* variables.") from None
            raise UnusableStore(f"{cause} Check PCDIST_FILES_URL, and this process's rights there.") from None
