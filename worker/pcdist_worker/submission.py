"""Turns a request into a job: an earlier one, one from the result cache, or a new one that is valid."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from pcdist.protocol.resources import Job
from pcdist_store.jobs import Submission
from pcdist_store.shelf import Packed
from pcdist_store.store import JOB_SHARE, UPLOAD_SHARE, Store
from pcdist_worker.kind import Kind, Request, Workspace
from pcdist_worker.results import Results
from pcdist_worker.settings import WorkerSettings


class Upload(NamedTuple):
    """An object that comes with a request, and is stored only if the request is accepted."""

    packed: Packed
    name: str | None = None


class Submitter:
    def __init__(self, store: Store, settings: WorkerSettings, wake: Callable[[], None]) -> None:
        self._store = store
        self._settings = settings
        self._wake = wake

    def submit(
        self,
        kind: Kind[Request, Any],
        request: Request,
        *,
        idempotency_key: str | None = None,
        uploads: Sequence[Upload] = (),
    ) -> Job[Any]:
        jobs = self._store.jobs
        submission = Submission(kind.name, kind.dump_request(request), idempotency_key)
        if earlier := jobs.earlier(submission):
            return earlier
        self._store.check_room(JOB_SHARE)
        if cached := Results(self._store, kind.name, request).result():
            return jobs.create(submission, cached.inputs, cached_result=cached.result)
        jobs.check_queue()
        workspace = Workspace(self._store, self._settings, uploads=[upload.packed for upload in uploads])
        kind.build(request, workspace)
        self._keep(uploads)
        job = jobs.create(submission, workspace.inputs)
        self._wake()
        return job

    def _keep(self, uploads: Sequence[Upload]) -> None:
        if uploads:
            self._store.check_room(UPLOAD_SHARE, sum(len(upload.packed.data) for upload in uploads))
        for packed, name in uploads:
            self._store.shelves[packed.kind].put(packed, name)
