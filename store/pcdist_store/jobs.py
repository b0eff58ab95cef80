"""Job records, as the API sees them. The workers' side is in leases.py, and the rules in lua/jobs.lua."""

import hashlib
import json
import uuid
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, get_args

from pydantic_core import to_json
from redis import Redis

from pcdist.client.errors import Busy, IdempotencyMismatch, NotFound
from pcdist.protocol.resources import Job, JobFile, JobStatus, Page
from pcdist_store.checkpoints import Checkpoints
from pcdist_store.scripts import Script
from pcdist_store.settings import StoreSettings
from pcdist_store.shelf import not_found, with_plain_ids

CHANGES_CHANNEL = "jobs:changes"
"""Carries the id of each job whose record has changed."""


class Submission(NamedTuple):
    kind: str
    request: str
    idempotency_key: str | None = None
    files: Mapping[str, JobFile] = {}
    result_key: str = ""
    """Names the result and the checkpoint in the cache."""
    time_limit: float | None = None
    asked: str = ""
    """The request before its aliases were resolved. They may have moved by the time of a retry."""

    @property
    def fingerprint(self) -> str:
        """The order of an object's keys does not count, nor do the names of files."""
        request = json.dumps(with_plain_ids(json.loads(self.asked or self.request)), sort_keys=True)
        return hashlib.sha256(f"{self.kind} {request}".encode()).hexdigest()

    @property
    def idempotency(self) -> str:
        key = self.idempotency_key
        return f"idempotency:{hashlib.sha256(key.encode()).hexdigest()}" if key else ""


class JobRecord(NamedTuple):
    """A job apart from its result, which may be large, and which the API hands on without parsing it."""

    job: Job[Any]
    result: bytes

    def json(self) -> bytes:
        return b'%b,"result":%b}' % (self.job.model_dump_json(exclude={"result"})[:-1].encode(), self.result)

    def whole(self) -> Job[Any]:
        return self.job.model_copy(update={"result": json.loads(self.result, parse_constant=str)})


class Jobs:
    def __init__(self, redis: Redis, settings: StoreSettings, checkpoints: Checkpoints) -> None:
        self._checkpoints = checkpoints
        self._redis = redis
        self._settings = settings
        self._script = Script(redis, "jobs")

    def create(
        self,
        submission: Submission,
        inputs: Iterable[str],
        brought: Iterable[str] = (),
        *,
        cached_result: str = "",
    ) -> Job[Any]:
        """`inputs` are the keys of the objects that the job reads, which cannot be deleted until it ends.

        `brought` are those that came with it or are its result. The temporary ones among them go with the job.
        """
        outcome, subject = self._script(
            "submit",
            uuid.uuid4().hex,
            submission.kind,
            submission.request,
            submission.fingerprint,
            " ".join(inputs),
            " ".join(brought),
            submission.idempotency,
            cached_result,
            self._settings.job_expiry_seconds,
            self._settings.max_queued_jobs,
            *("files", to_json(submission.files)),
            *("result_key", submission.result_key),
            *("time_limit", submission.time_limit or ""),
        )
        if outcome == b"repeated":
            return self._repeat(submission, subject.decode())
        if outcome == b"missing":
            raise not_found(*subject.decode().split(":"))
        if outcome == b"busy":
            raise self._busy()
        return _record(subject).whole()

    def earlier(self, submission: Submission) -> Job[Any] | None:
        """The job that was created under the same idempotency key, if any."""
        id: Any = submission.idempotency and self._redis.get(submission.idempotency)
        return self._repeat(submission, id.decode()) if id else None

    def check_queue(self) -> None:
        """Refuse before any work is spent on a job that `create` would refuse."""
        counts = self.counts()
        if counts["queued"] + counts["running"] >= self._settings.max_queued_jobs:
            raise self._busy()

    def get(self, id: str) -> Job[Any]:
        return self.record(id).whole()

    def record(self, id: str) -> JobRecord:
        record = id.isalnum() and self._script("get", id)
        if not record:
            raise NotFound(
                f"There is no job {id!r}. Finished jobs are kept for {self._settings.job_expiry_seconds:g} "
                "seconds (PCDIST_JOB_EXPIRY_SECONDS)."
            )
        return _record(record)

    def is_running(self, id: str) -> bool:
        return self._redis.zscore("jobs:running", id) is not None

    def page(
        self, offset: int, limit: int, status: JobStatus | None = None, kind: str | None = None
    ) -> Page[Job[Any]]:
        total, records = self._script("page", status or "all", kind or "", offset, limit)
        items = [_record(record).whole() for record in records if record]
        return Page(items=items, total=total, offset=offset, limit=limit)

    def cancel(self, id: str) -> Job[Any]:
        """The job keeps its best result, and the cache its checkpoint. One that has ended stays as it is."""
        self._checkpoints.keep_saved(id)
        self._script("cancel", id)
        return self.get(id)

    def need(self, id: str, key: str) -> None:
        """Keep the object under `key`, which need not be there yet, from deletion until the job ends."""
        self._script("need", id, key)

    def collect_temporary(self) -> None:
        """Delete the temporary objects that no job and no version holds any longer."""
        self._script("collect_temporary")

    def counts(self) -> dict[str, int]:
        """How many jobs have each status."""
        pipeline = self._redis.pipeline()
        for status in get_args(JobStatus):
            pipeline.zcard(f"jobs:{status}")
        return dict(zip(get_args(JobStatus), pipeline.execute(), strict=True))

    def totals(self) -> dict[str, int]:
        """Counters since the store was made: each way to end, `cached`, `slices` and `lost_slices`."""
        counters: Any = self._redis.hgetall("jobs:totals")
        return {name.decode(): int(count) for name, count in counters.items()}

    def _repeat(self, submission: Submission, id: str) -> Job[Any]:
        job = self.get(id)
        if self._redis.hget(f"job:{id}", "fingerprint") != submission.fingerprint.encode():
            raise IdempotencyMismatch(
                f"This Idempotency-Key belongs to job {id}, whose request was different. Use a new key."
            )
        return job

    def _busy(self) -> Busy:
        return Busy(
            f"{self._settings.max_queued_jobs} jobs are unfinished, which is the limit (PCDIST_MAX_QUEUED_JOBS). "
            "Try again later, or cancel some."
        )


def _record(words: list[bytes]) -> JobRecord:
    raw = dict(zip(words[::2], words[1::2], strict=True))
    result = raw.pop(b"result", b"null")
    fields: dict[str, Any] = {name.decode(): value.decode() for name, value in raw.items()}
    fields["inputs"] = [key.partition(":")[2] for key in fields["inputs"].split()]
    for name in fields.keys() & {"request", "error", "files"}:
        fields[name] = json.loads(fields[name], parse_constant=str)
    if fields.get("request"):
        fields["request"] = with_plain_ids(fields["request"])
    return JobRecord(Job.model_validate(fields), result)
