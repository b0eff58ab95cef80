"""All that a store keeps, as a file that does not depend on the version of Redis, or on where the contents are.

The file is gzipped MessagePack: a header, the records of the bulk, those of one moment's snapshot, and an end
mark. A content is written as Redis would hold it.
"""

import gzip
import re
import time
import zlib
from collections.abc import Iterator
from itertools import chain
from typing import IO, Any, NamedTuple

import msgpack  # type: ignore[import-untyped]

from pcdist.errors import InvalidFile, InvalidInput, PcdistError
from pcdist_store import blobs, codec
from pcdist_store.scripts import Script
from pcdist_store.store import UPLOAD_SHARE, Store

_MARK, _END = "pcdist backup", "end"
_ATTEMPTS = 20
"""Snapshots, before a backup gives up on a store whose objects keep being deleted."""
_RESTORE_SECONDS = 86400
"""How long Redis keeps the contents of a restore that has broken off."""
_ADD = {b"string": "SET", b"list": "RPUSH", b"hash": "HSET", b"set": "SADD", b"zset": "ZADD"}


class BackupRecord(NamedTuple):
    key: bytes
    type: bytes
    expires_at: int
    """In milliseconds since 1970, or −1."""
    items: list[bytes]
    bulk: bool = False


def write_backup(store: Store, file: IO[bytes]) -> None:
    """The service may go on running. Raises `DamagedContent` if a file is missing or altered."""
    store.check_format()
    with gzip.GzipFile("", "wb", 1, file) as packed:
        packed.write(msgpack.packb([_MARK, codec.FORMAT]))
        for record in _stored(store):
            packed.write(msgpack.packb(record))
        packed.write(msgpack.packb(_END))


def restore_backup(store: Store, file: IO[bytes]) -> None:
    """Nothing shows until all is there, so one that breaks off can be repeated."""
    if Script(store.redis, "backup")("snapshot")[0]:
        raise InvalidInput("This store holds data already. Restore into a new --data-dir, or an empty Redis.")
    sizes, snapshot = _survey(file)
    store.check_room(UPLOAD_SHARE, sum(sizes.values()))
    with store.contents.reserving(sizes if store.contents.url else ()) as (lease, names):
        for record in _read(file):
            key = _owner(record)
            if key in names:
                store.contents.write_file(names[key], b"".join(record.items))
            elif key in sizes:
                expiring = record._replace(expires_at=int(1000 * (time.time() + _RESTORE_SECONDS)))
                _put(store.redis.pipeline(transaction=False), expiring).execute()
            elif record.bulk and not key:
                _put(store.redis.pipeline(transaction=False), record).execute()
        transaction = store.redis.pipeline()
        transaction.delete(lease)
        for record in snapshot:
            _put(transaction, record)
        for key, size in sizes.items():
            transaction.hset(key, mapping={"bytes": size, "file": names[key]} if names else {"bytes": size})
            transaction.persist(f"{key}:data")
        if not transaction.execute()[0] and names:
            raise PcdistError(
                "The restore stood still for too long, and may lack files. Repeat it in a new store."
            )


def _survey(file: IO[bytes]) -> tuple[dict[str, int], list[BackupRecord]]:
    """Reads the whole file, and gives the size of each object's content, and the snapshot."""
    sizes, snapshot = {}, []
    for record in _read(file):
        if key := _owner(record):
            sizes[key] = sum(map(len, record.items))
        elif not record.bulk and record.key != codec.FORMAT_KEY.encode():
            snapshot.append(record)
    # What was deleted during the backup has left a content without a record.
    recorded = {record.key for record in snapshot}
    return {key: size for key, size in sizes.items() if key.encode() in recorded}, snapshot


def _stored(store: Store) -> Iterator[BackupRecord]:
    """If an object of a snapshot is deleted before it is copied, the next snapshot needs only what is new."""
    script, copied = Script(store.redis, "backup"), dict[bytes, bytes]()
    for _ in range(_ATTEMPTS):
        found, expiring = script("snapshot")
        records = [BackupRecord(*fields) for fields in found]
        objects = {record.key: _fields(record) for record in records if _is_object(store, record)}
        for key, fields in objects.items():
            if copied.get(key) != fields[b"digest"] and (content := store.contents.read(key.decode())):
                copied[key] = content.digest.encode()
                yield BackupRecord(key + b":data", b"list", -1, blobs.chunks(content.data), bulk=True)
        if all(copied.get(key) == fields[b"digest"] for key, fields in objects.items()):
            break
    else:
        raise PcdistError("Circuits or datasets kept being deleted during the backup. Try again.")
    for key in expiring:
        if read := script("read", key):
            yield BackupRecord(*read)._replace(bulk=True)
    for record in records:
        if own := objects.get(record.key):
            own.pop(b"file", None)
            record = record._replace(items=list(chain.from_iterable(own.items())))
        yield record


def _is_object(store: Store, record: BackupRecord) -> bool:
    return record.key.rpartition(b":")[0].decode(errors="replace") in store.shelves


def _fields(record: BackupRecord) -> dict[bytes, bytes]:
    return dict(zip(record.items[::2], record.items[1::2], strict=True))


def _owner(record: BackupRecord) -> str:
    """The key of the object whose content this is, if it is one."""
    return match[1].decode() if (match := re.fullmatch(rb"([\w-]+:[0-9a-f]+):data", record.key)) else ""


def _read(file: IO[bytes]) -> Iterator[BackupRecord]:
    file.seek(0)
    try:
        values = msgpack.Unpacker(gzip.GzipFile(fileobj=file, mode="rb"), max_buffer_size=0)
        mark, version = fields = next(values)
        if mark != _MARK:
            raise ValueError("it begins otherwise")
        codec.check_format(version, "The backup")
        for fields in values:
            if fields != _END:
                yield BackupRecord(*fields)
        # A backup that fails while it is piped ends as a sound gzip file. Format 1 was never piped as it was made.
        if version > 1 and fields != _END:
            raise ValueError("it ends early")
    except (OSError, EOFError, StopIteration, TypeError, ValueError, zlib.error):
        raise InvalidFile("The file is damaged or truncated, or is not from `pcdist backup`.") from None


def _put(pipeline: Any, record: BackupRecord) -> Any:
    pipeline.unlink(record.key)
    # Reversed, each score comes before its member, as ZADD wants it.
    items = record.items[::-1] if record.type == b"zset" else record.items
    step = 1 if record.type == b"list" else 1000
    for at in range(0, len(items), step):
        pipeline.execute_command(_ADD[record.type], record.key, *items[at : at + step])
    if record.expires_at >= 0:
        pipeline.pexpireat(record.key, record.expires_at)
    return pipeline
