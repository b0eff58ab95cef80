"""Large values as lists of chunks, because Redis answers nobody else while it handles one value."""

import uuid
from typing import Any, NamedTuple

from redis import Redis

CHUNK_BYTES = 2 * 2**20
STAGING_SECONDS = 600


class Staged(NamedTuple):
    """The arguments of `install` in lua/common.lua, which makes a blob visible all at once."""

    key: str
    chunks: int
    last: bytes


def stage(redis: Redis, data: bytes) -> Staged:
    """Send all but the last chunk to a key that expires unless it is installed."""
    key = f"staging:{uuid.uuid4().hex}"
    starts = range(0, len(data), CHUNK_BYTES)
    for start in starts[:-1]:
        pipeline = redis.pipeline()
        pipeline.rpush(key, data[start : start + CHUNK_BYTES])
        pipeline.expire(key, STAGING_SECONDS)
        pipeline.execute()
    return Staged(key, len(starts) - 1, data[starts[-1] :])


def chunks(data: bytes) -> list[bytes]:
    return [data[start : start + CHUNK_BYTES] for start in range(0, len(data), CHUNK_BYTES)]


def read(redis: Redis, key: str) -> bytes | None:
    """None if the blob is absent, or was removed or replaced while we read."""
    # A Redis that is past its limit would refuse a transaction.
    parts: list[Any] = redis.lrange(key, 0, 1)
    if len(parts) > 1:
        parts += [redis.lindex(key, index) for index in range(2, redis.llen(key))]
        if None in parts or redis.lindex(key, 0) != parts[0]:
            return None
    return b"".join(parts) or None
