"""A run against the robot's healthy runs."""

from contextlib import nullcontext
from typing import Any

from fastapi import Request, Response
from starlette.datastructures import UploadFile

from pcdist.errors import InvalidInput, blaming
from pcdist.formats.tables.options import TableOptions
from pcdist.logs.history.result import CheckArguments, CheckOptions, CheckResult
from pcdist.logs.two_sample.result import group_kinds
from pcdist.protocol.requests import CheckRequest
from pcdist_app.api.context import Context, Service
from pcdist_app.api.forms import Form, form_body
from pcdist_app.api.job_requests import StartJob, job_route
from pcdist_app.api.routing import api_router, is_multipart, strict_json
from pcdist_app.api.uploads import read_log_upload, row_rate
from pcdist_store.settings import MEBIBYTE
from pcdist_worker.kind import Upload
from pcdist_worker.kinds import check

router = api_router("distances")

_FILES = {
    "run": "The run to check: the files of one log, or its id.",
    "baseline": "A healthy run, as a file or an id. Repeat it for each, the oldest first.",
}


@job_route(router, "/check", CheckResult, name="check", openapi_extra=form_body(_FILES, CheckArguments))
async def check_run(http: Request, form: Form, service: Service, start_job: StartJob) -> Response:
    """Whether a run is further from the healthy runs than they are from each other.

    In place of a file, a run may be a dataset's id or a model's version. With those alone, the body may be JSON.
    If the request is refused, no file is stored.
    """
    has_json = not is_multipart(http.headers) and form.has_files("file")
    fields = await _json_fields(form.file("file")) if has_json else {}
    has_baseline = "baseline" in fields
    run, baseline = (_listed(fields.pop(part)) if part in fields else form.items(part) for part in _FILES)
    options = await form.options(CheckArguments, besides=(*_FILES, *["file"] * has_json), **fields)
    if not run or not (baseline or has_baseline):
        raise InvalidInput(
            "A check needs a `run` and a `baseline`. With curl: `-F run=@PATH -F baseline=@PATH …`."
        )
    table = options.for_reading(group_kinds(options.group))
    runs: list[Any] = []
    for each in baseline:
        runs.append(_read(service, [each], table) if isinstance(each, UploadFile) else each)
        table = table.paced(row_rate(service, runs[-1]) if isinstance(runs[-1], Upload | str) else None)
    has_id = len(run) == 1 and not isinstance(run[0], UploadFile)
    runs.append(run[0] if has_id else _read(service, form.files("run"), table.before(options.rename)))
    uploads = [each for each in runs if isinstance(each, Upload)]
    if len(uploads) < len(runs) and (unused := {"drop", "kinds"} & options.model_fields_set):
        raise InvalidInput(f"`{min(unused)}` would not apply to the runs that are stored. Upload all with it.")
    ids = [each.id if isinstance(each, Upload) else each for each in runs]
    request = CheckRequest.checked(
        baseline=ids[:-1],
        run=ids[-1],
        names=[each.name or "run" if isinstance(each, Upload) else "" for each in runs],
        **options.model_dump(include=set(CheckOptions.model_fields)),
    )
    return await start_job(check.kind, request, uploads=uploads)


async def _json_fields(body: UploadFile) -> dict[str, Any]:
    fields = (body.size or 0) <= MEBIBYTE and strict_json(await body.read(), "The body")
    if not isinstance(fields, dict):
        raise InvalidInput("The body is a multipart form, or a JSON object with the ids `run` and `baseline`.")
    return fields


def _listed(ids: Any) -> list[Any]:
    return ids if isinstance(ids, list) else [ids]


def _read(service: Context, files: list[UploadFile], options: TableOptions) -> Upload:
    # Of many files, the reader names the one that is at fault.
    with blaming(f"In {files[0].filename or 'a file'}") if len(files) == 1 else nullcontext():
        return read_log_upload(service, files, options)
