"""A job's round as Redis holds it, and what a job that stops early leaves in the cache for the next one."""

from typing import NamedTuple

from redis import Redis

from pcdist.computation import Round, Shard
from pcdist_store import codec
from pcdist_store.cache import Cache

EncodedRound = dict[bytes, bytes]
"""The hash job:ID:round of lua/jobs.lua."""


def decoded_round(fields: EncodedRound) -> Round:
    numbers = sorted(fields.keys() - {b"summary"}, key=int)
    return Round(codec.decode(fields[b"summary"]), [Shard(*codec.decode(fields[number])) for number in numbers])


class Checkpoint(NamedTuple):
    round: EncodedRound
    seconds: float
    time_limit: float | None
    needs: list[str]
    """The keys of the stored objects that the round may refer to, such as the circuits learned so far."""


class Checkpoints:
    def __init__(self, redis: Redis, cache: Cache) -> None:
        self._redis = redis
        self._cache = cache

    def keep_saved(self, job: str) -> None:
        """Of a job that is about to be cancelled."""
        pipeline = self._redis.pipeline()
        pipeline.hgetall(f"job:{job}:round")
        pipeline.hget(f"job:{job}", "seconds")
        fields, seconds = pipeline.execute()
        if fields:
            self._keep(job, fields, float(seconds))

    def keep(self, job: str, last: Round, seconds: float) -> None:
        """Of a job that has run out of time."""
        shards = {b"%d" % number: codec.encode(shard) for number, shard in enumerate(last.shards)}
        self._keep(job, {b"summary": codec.encode(last.summary), **shards}, seconds)

    def find(self, result_key: str) -> Checkpoint | None:
        if (entry := self._cache.get(f"checkpoint:{result_key}")) is None:
            return None
        checkpoint = Checkpoint(*entry)
        return checkpoint if all(map(self._redis.exists, checkpoint.needs)) else None

    def _keep(self, job: str, fields: EncodedRound, seconds: float) -> None:
        pipeline = self._redis.pipeline()
        pipeline.hmget(f"job:{job}", ["status", "result_key", "time_limit"])
        pipeline.smembers(f"job:{job}:needs")
        (status, key, limit), needs = pipeline.execute()
        if status == b"running" and key:
            checkpoint = Checkpoint(fields, seconds, float(limit) if limit else None, [*map(bytes.decode, needs)])
            self._cache.put(f"checkpoint:{key.decode()}", checkpoint)
