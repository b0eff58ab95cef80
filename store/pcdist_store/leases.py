"""The workers' side of jobs: claim a unit of work under a lease, and save what it gave."""

import uuid
from contextlib import AbstractContextManager
from functools import partial
from typing import Any, NamedTuple

import redis.exceptions
from redis import Redis
from redis.backoff import ConstantBackoff
from redis.retry import Retry

from pcdist.client.errors import JobFailed
from pcdist.computation import Round, Shard
from pcdist.protocol.resources import Problem
from pcdist.version import VERSION
from pcdist_store import codec
from pcdist_store.cache import Entry
from pcdist_store.checkpoints import decoded_round
from pcdist_store.heartbeat import renewing
from pcdist_store.scripts import Script
from pcdist_store.settings import StoreSettings

WAKE_UP_QUEUE = "wake-ups"
_RETRY_SECONDS = 0.2


class Claim(NamedTuple):
    lease: str
    job: str
    shard: int | None
    """None for the lead, who has the whole round to itself."""
    kind: str
    request: str
    result_key: str
    seconds: float
    """What the job has computed so far."""
    report_due: bool
    more_work: bool
    """Another worker should be woken."""


class Progress(NamedTuple):
    """What a slice adds to a job's record. Empty text leaves a field as it is."""

    seconds: float
    fraction: float | str = ""
    result: str = ""


class Leases:
    """Each way to end a lease returns whether a worker should be woken. If the lease is gone, it saves nothing."""

    def __init__(self, client: Redis, settings: StoreSettings) -> None:
        self._redis = client
        self._settings = settings
        self._script = Script(client, "cache", "jobs")

    def claim(self) -> Claim | None:
        if not (reply := self._script("claim", uuid.uuid4().hex, self._settings.lease_seconds, VERSION)):
            return None
        lease, job, unit, kind, request, result_key, seconds = (field.decode() for field in reply[:7])
        shard = None if unit == "lead" else int(unit)
        return Claim(lease, job, shard, kind, request, result_key, float(seconds), bool(reply[7]), bool(reply[8]))

    def holding(self, claim: Claim) -> AbstractContextManager[None]:
        seconds = self._settings.lease_seconds
        return renewing(partial(self._script, "renew", claim.lease, seconds), seconds)

    def round(self, claim: Claim) -> Round | None:
        """None before the job's first checkpoint, and after its end."""
        fields: Any = self._redis.hgetall(f"job:{claim.job}:round")
        return decoded_round(fields) if fields else None

    def shard(self, claim: Claim) -> Shard | None:
        data: Any = self._redis.hget(f"job:{claim.job}:round", str(claim.shard))
        return Shard(*codec.decode(data)) if data else None

    def save_shard(
        self, claim: Claim, shard: Shard, progress: Progress, *, report_pause: float, close_at: float | None
    ) -> bool:
        """No report is due for `report_pause`, and no shard starts once the job has computed for `close_at`."""
        closing = "" if close_at is None else float(close_at)
        encoded = codec.encode(shard)
        return self._end("save_shard", claim, *progress, report_pause, closing, int(shard.finished), encoded)

    def save_round(self, claim: Claim, current: Round, progress: Progress) -> bool:
        units = " ".join(str(number) for number, shard in enumerate(current.shards) if not shard.finished)
        encoded = map(codec.encode, [current.summary, *current.shards])
        return self._end("save_round", claim, *progress, units, *encoded)

    def succeed(self, claim: Claim, seconds: float, result: str, entry: Entry = ()) -> bool:
        """The cache gets `entry` in the same write, so a caller who has seen the end finds it there."""
        return self._end("succeed", claim, seconds, result, *entry)

    def fail(self, claim: Claim, problem: Problem) -> bool:
        return self._end("fail", claim, problem.model_dump_json())

    def reconcile(self) -> tuple[list[str], bool]:
        """Take back the leases that ran out. Returns their jobs, and whether a worker should be woken."""
        most = self._settings.max_lost_slices
        error = JobFailed(
            f"The job lost its worker {most} times in a row on the same step (PCDIST_MAX_LOST_SLICES). "
            "That step probably needs more memory than the workers have: see their logs."
        )
        jobs, wake = self._script("reconcile", most, Problem.of(error).model_dump_json())
        return [job.decode() for job in jobs], bool(wake)

    def _end(self, command: str, claim: Claim, *arguments: str | bytes | float) -> bool:
        """A slice is worth keeping, so wait for a Redis that restarts, for as long as a lease lasts."""
        attempts = round(self._settings.lease_seconds / _RETRY_SECONDS)
        errors = (redis.exceptions.ConnectionError, redis.exceptions.TimeoutError)
        retry = Retry(ConstantBackoff(_RETRY_SECONDS), attempts, errors)
        save = partial(self._script, command, claim.lease, *arguments)
        return bool(retry.call_with_retry(save, lambda _: None))
