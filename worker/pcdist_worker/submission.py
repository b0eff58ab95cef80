"""Turns a request into a job: an earlier one, one from the result cache, or a new one that is valid."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from pcdist.client.errors import StoreFull
from pcdist.protocol.resources import ID, Job, JobFile, VersionName
from pcdist.runtime.base_models import Options
from pcdist_store.jobs import Submission
from pcdist_store.store import JOB_SHARE, UPLOAD_SHARE, Store
from pcdist_worker.kind import Kind, Request, Upload, Workspace
from pcdist_worker.results import Results, result_key
from pcdist_worker.settings import WorkerSettings

_DATASETS = ("dataset", "validation", "test")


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
        asked = kind.dump_request(request)
        if earlier := jobs.earlier(Submission(kind.name, asked, idempotency_key)):
            return earlier
        request = self._resolved(kind.pin(request, self._store) if kind.pin else request)
        files = {place: file for place, id in _ids(request) if (file := self._file(id, uploads))}
        key = result_key(kind.name, request, files)
        results = Results(self._store, key, request)
        submission = Submission(
            kind.name, kind.dump_request(request), idempotency_key, files, key, results.time_limit, asked
        )
        if cached := results.result():
            self._keep(uploads)
            return jobs.create(submission, cached.inputs, cached.outputs, cached_result=cached.result)
        jobs.check_queue()
        workspace = Workspace(self._store, self._settings, uploads=uploads)
        kind.build(request, workspace)
        try:
            self._keep(uploads)
        except StoreFull:
            if kind.make_room is None:
                raise
            kind.make_room(request, self._store)
            self._keep(uploads)
        brought = [self._store.shelves[each.packed.kind].key(each.id) for each in uploads]
        job = jobs.create(submission, workspace.inputs, brought)
        self._wake()
        return job

    def _resolved(self, request: Request) -> Request:
        """With ids for its NAME@VERSIONs. A request may name its fields for datasets, in `datasets`."""
        dataset_fields = getattr(request, "datasets", _DATASETS)

        def resolved(field: str, value: Any) -> Any:
            if isinstance(value, list):
                return [resolved(field, item) for item in value]
            shelf = self._store.datasets if field in dataset_fields else self._store.circuits
            return shelf.resolved(value) if isinstance(value, VersionName) else value

        return request.model_copy(update={field: resolved(field, value) for field, value in request})

    def _file(self, id: str, uploads: Sequence[Upload]) -> JobFile | None:
        for upload in uploads:
            packed = upload.packed
            if id in (upload.id, packed.id):
                return JobFile(id=packed.id, kind=packed.kind, name=upload.name or None, warnings=packed.warnings)
        for kind, shelf in self._store.shelves.items():
            if shelf.has(id):
                stored = shelf.details(id)
                return JobFile(id=stored.id, kind=kind, name=stored.name, warnings=stored.warnings)
        return None

    def _keep(self, uploads: Sequence[Upload]) -> None:
        self._store.check_room(JOB_SHARE)
        if uploads:
            self._store.check_room(UPLOAD_SHARE, sum(len(upload.packed.data) for upload in uploads))
        for packed, name, temporary in uploads:
            self._store.shelves[packed.kind].put(packed, name, temporary=temporary)


def _ids(request: Options) -> Iterator[tuple[str, str]]:
    """Each with its place in the request."""
    for field, value in request:
        for number, item in enumerate(value if isinstance(value, list) else [value]):
            if (
                isinstance(item, str)
                and ID.fullmatch(item)
                and field not in ("name", "names", "model", "deployed_circuit")
            ):
                yield f"{field}[{number}]" if isinstance(value, list) else field, item
