"""All that a store keeps, as a file that does not depend on the version of Redis.

The file is gzipped MessagePack: a header, the records of the bulk, and then those of one moment's snapshot.
"""

import gzip
import zlib
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

import msgpack  # type: ignore[import-untyped]
from redis import Redis

from pcdist.errors import InvalidFile, InvalidInput, PcdistError
from pcdist_store import blobs, codec
from pcdist_store.scripts import Script
from pcdist_store.store import FORMAT_KEY, UPLOAD_SHARE, Store

_MARK = "pcdist backup"
_ATTEMPTS = 5
_ADD = {b"string": "SET", b"list": "RPUSH", b"hash": "HSET", b"set": "SADD", b"zset": "ZADD"}


class Record(NamedTuple):
    key: bytes
    type: bytes
    expires_at: int
    """In milliseconds since 1970, or −1."""
    items: list[bytes]
    bulk: bool = False


def write_backup(store: Store, file: IO[bytes]) -> None:
    """The service may go on running."""
    store.check_format()
    for _ in range(_ATTEMPTS):
        file.seek(0)
        file.truncate()
        with gzip.GzipFile("", "wb", 1, file) as packed:
            packed.write(msgpack.packb([_MARK, codec.FORMAT]))
            for record in _stored(store.redis):
                if record is None:
                    break
                packed.write(msgpack.packb(record))
            else:
                return
    raise PcdistError("Circuits or datasets kept being deleted during the backup. Try again.")


def restore_backup(store: Store, file: IO[bytes]) -> None:
    """Nothing shows until all is there, so one that breaks off can be repeated."""
    size = sum(len(item) for record in _read(file) for item in record.items)
    if any(record[0] != FORMAT_KEY.encode() for record in Script(store.redis, "backup")("snapshot")[0]):
        raise InvalidInput("This store holds data already. Restore into a new --data-dir, or an empty Redis.")
    store.check_room(UPLOAD_SHARE, size)
    with store.redis.pipeline() as snapshot:
        for record in _read(file):
            if record.bulk:
                with store.redis.pipeline(transaction=False) as pipeline:
                    _put(pipeline, record).execute()
            else:
                _put(snapshot, record)
        snapshot.execute()


def _stored(redis: Redis) -> Iterator[Record | None]:
    """None stands for an object of the snapshot that has been deleted since."""
    script = Script(redis, "backup")
    records, blob_keys, expiring = script("snapshot")
    for key in blob_keys:
        chunks = blobs.read_chunks(redis, key.decode())
        yield Record(key, b"list", -1, chunks, bulk=True) if chunks else None
    for key in expiring:
        if fields := script("read", key):
            yield Record(*fields)._replace(bulk=True)
    yield from (Record(*fields) for fields in records)


def _read(file: IO[bytes]) -> Iterator[Record]:
    file.seek(0)
    try:
        values = msgpack.Unpacker(gzip.GzipFile(fileobj=file, mode="rb"), max_buffer_size=0)
        mark, version = next(values)
        if mark != _MARK:
            raise ValueError("it begins otherwise")
        codec.check_format(version, "The backup")
        yield from (Record(*fields) for fields in values)
    except (OSError, EOFError, StopIteration, TypeError, ValueError, zlib.error):
        raise InvalidFile("The file is damaged or truncated, or is not from `pcdist backup`.") from None


def _put(pipeline: Any, record: Record) -> Any:
    pipeline.unlink(record.key)
    # Reversed, each score comes before its member, as ZADD wants it.
    items = record.items[::-1] if record.type == b"zset" else record.items
    step = 1 if record.type == b"list" else 1000
    for at in range(0, len(items), step):
        pipeline.execute_command(_ADD[record.type], record.key, *items[at : at + step])
    if record.expires_at >= 0:
        pipeline.pexpireat(record.key, record.expires_at)
    return pipeline
