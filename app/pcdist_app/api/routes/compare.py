"""Upload and compare in one request."""

from fastapi import Response
from starlette.datastructures import UploadFile

from pcdist.analysis.compare.comparison import CompareOptions, Comparison
from pcdist.errors import blaming
from pcdist.formats.tables.options import naming_side
from pcdist.logs.two_sample.result import group_kinds
from pcdist.protocol.requests import CompareRequest, CompareUpload
from pcdist.protocol.resources import ID
from pcdist_app.api.context import Context, Service
from pcdist_app.api.forms import Form, form_body
from pcdist_app.api.job_requests import StartJob, job_route
from pcdist_app.api.routing import api_router
from pcdist_app.api.uploads import read_side_upload, row_rate
from pcdist_store.objects import CIRCUIT, DATASET
from pcdist_worker.kind import Upload
from pcdist_worker.kinds import compare

router = api_router("distances")

_FILES = {"p": "A circuit or a table in any known format, plain or gzipped.", "q": "The other one."}


@job_route(router, "/compare", Comparison, name="compare", openapi_extra=form_body(_FILES, CompareUpload))
async def compare_files(form: Form, service: Service, start_job: StartJob) -> Response:
    """Store two files and compare them: two tables by their rows, and anything else as two models.

    In place of a file, a side may be an id or a model's version, or be repeated for a log's files.
    If the request is refused, neither file is stored. Learning does not count towards `time_limit`.
    """
    ids = {side: form.text(side) for side in _FILES if _is_stored(form.text(side))}
    files = {side: form.files(side) for side in _FILES if side not in ids}
    options = await form.options(CompareUpload, besides=(*_FILES,))
    for side in ids:
        options.check_stored(side)
    uploads: dict[str, Upload] = {}
    for side, own in files.items():
        first = row_rate(service, uploads.get("p") or ids["p"]) if side == "q" else None
        uploads[side] = _read(service, own, side, options.paced(first))
    kinds = {side: {upload.packed.kind} for side, upload in uploads.items()}
    kinds |= {side: _kinds(service, id) for side, id in ids.items()}
    # A version that has both is taken by its rows, if the other side has rows too.
    on_rows = all(DATASET.name in each for each in kinds.values())
    datasets = [side for side, each in kinds.items() if on_rows or each == {DATASET.name}]
    request = CompareRequest(
        **ids,
        **{side: upload.id for side, upload in uploads.items()},
        datasets=sorted(datasets),
        **options.model_dump(include=set(CompareOptions.model_fields)),
    )
    return await start_job(compare.kind, request, uploads=list(uploads.values()))


def _is_stored(text: str) -> bool:
    """A leading @ is a path that was meant for curl to read, and no version."""
    return bool(ID.fullmatch(text)) or "@" in text[1:]


def _kinds(service: Context, id: str) -> set[str]:
    if "@" in id:
        files = service.store.models.files(id)
        return {kind.name for kind in (CIRCUIT, DATASET) if getattr(files, kind.name)}
    return {DATASET.name if service.store.datasets.has(id) else CIRCUIT.name}


def _read(service: Context, files: list[UploadFile], side: str, options: CompareUpload) -> Upload:
    table = options.of(side, group_kinds(options.group), options.rename)
    label_hashes = getattr(options, f"{side}_label_hashes") or options.label_hashes
    with blaming(f"In `{side}`"), naming_side(side):
        return read_side_upload(service, files, table, label_hashes)
