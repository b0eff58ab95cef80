"""Named models: their versions, checks and aliases."""

from contextlib import suppress
from functools import partial
from typing import Annotated, Any

from fastapi import Path, Query, Request, Response
from pydantic import Field
from redis import RedisError
from starlette.datastructures import UploadFile

from pcdist.bridge.tables import as_table
from pcdist.client.errors import Busy
from pcdist.errors import InvalidInput, PcdistError, blaming
from pcdist.formats.files import read_circuit
from pcdist.formats.tables.options import TableOptions
from pcdist.protocol.history import (
    REMEMBERED,
    AliasRemoval,
    AliasRequest,
    BaselineRequest,
    Model,
    ModelSettings,
    Move,
    Night,
    PushOptions,
    PushRequest,
    PushUpload,
    Timeline,
    Version,
    checked_model,
)
from pcdist.protocol.resources import MAX_NAME_LENGTH, Page, Problem
from pcdist.table.topics import unpicked_columns
from pcdist_app.api.context import Context, Service
from pcdist_app.api.forms import Fields, Form, form_body
from pcdist_app.api.job_requests import JobStarter, StartJob, job_route
from pcdist_app.api.routing import Limit, Offset, api_router, is_multipart, strict_json
from pcdist_app.api.uploads import read_log_upload, read_side_upload, read_upload
from pcdist_store.objects import DATASET
from pcdist_store.settings import MEBIBYTE
from pcdist_worker.kind import Upload
from pcdist_worker.kinds import push

router = api_router("models")

Which = Annotated[str, Path(description="A number, an alias or `latest`.")]
Force = Annotated[bool, Query(description="Also delete the aliases that point there.")]


class PushForm(PushUpload):
    prepared: bool = Field(
        False, description="The log was made with the table options, which are only remembered."
    )

    @property
    def reading(self) -> TableOptions:
        return TableOptions() if self.prepared else super().reading


_PARTS = ("circuit", "dataset")
_FILES = {
    "circuit": "A circuit's file, or its id.",
    "dataset": "A log's files, or its id.",
    "file": "A circuit or a log, as its content tells. The raw body is this field.",
}
_BODY = form_body(_FILES, PushForm)
del _BODY["requestBody"]["content"]["multipart/form-data"]["schema"]["required"]


# As a path, a name with a slash gets the rule for names, and not a bare 404.
@job_route(router, "/models/{name:path}/versions", Version, openapi_extra=_BODY)
async def push_version(name: str, http: Request, form: Form, service: Service, start_job: StartJob) -> Response:
    """Add a version, check it against the baseline, and move the alias `promote` to it if it passes.

    With a `threshold`, or with fewer than four accepted runs, it is compared with the version `against` instead.
    With a `learner`, a log's circuit is learned too. With ids alone, the body may be JSON.
    """
    checked_model(name)
    try:
        return await _push(name, http, form, service, start_job)
    except PcdistError as error:
        # A caller who finds the service busy tries again.
        if not isinstance(error, Busy):
            files = [each for part in _FILES for each in form.items(part) if isinstance(each, UploadFile)]
            file = files[-1].filename if files else None
            with suppress(RedisError):
                service.store.models.refuse(
                    name, file and file[-MAX_NAME_LENGTH:], Problem.of(error).detail[:2000]
                )
        raise


async def _push(name: str, http: Request, form: Fields, service: Context, start_job: JobStarter) -> Response:
    model, uploads = service.store.models.find(name), dict[str, Upload]()
    has_raw_body = not is_multipart(http.headers) and form.has_files("file")
    if has_raw_body and (fields := await _json_fields(form.file("file"))) is not None:
        ids = {part: fields.pop(part) for part in _PARTS if part in fields}
        named = await form.options(PushForm, besides=("file",), **fields)
        options = named.completed_by(model)
    else:
        named = await form.options(PushForm, besides=(*_FILES,))
        options = named.completed_by(model)
        ids = {part: id for part in _PARTS if (id := form.text(part))}
        for field in filter(form.has_files, _FILES):
            upload = _read(service, form, field, options)
            if (part := upload.packed.kind) in ids:
                raise InvalidInput(f"`file` holds a {part}, and `{part}` is given too.")
            uploads[part], ids[part] = upload, upload.id
    if not any(ids.values()):
        raise InvalidInput("A version needs a `circuit`, a `dataset` or both. With curl: `-F dataset=@PATH`.")
    if "dataset" not in uploads and (unused := named.model_fields_set & TableOptions.model_fields.keys()):
        raise InvalidInput(f"`{min(unused)}` is for a log's file, but none is sent. Upload the dataset with it.")
    if options.name and not uploads:
        raise InvalidInput("`name` is for a file, but none is sent.")
    asked = options.model_dump(include={*PushOptions.model_fields, "drop", "topics"})
    remember = named.model_dump(include=set(REMEMBERED), exclude_unset=True)
    request = PushRequest.checked(model=name, **ids, **asked, remember=remember)
    if (
        request.dataset
        and "dataset" not in uploads
        and (copy := _as_remembered(service, request.dataset, options))
    ):
        uploads["dataset"], request = copy, request.model_copy(update={"dataset": copy.id})
    return await start_job(
        push.kind, request, uploads=[each._replace(temporary=True) for each in uploads.values()]
    )


def _as_remembered(service: Context, dataset: str, options: PushUpload) -> Upload | None:
    """A copy of a stored dataset with the model's `drop`, `topics` and `kinds`, if they change it."""
    if not (options.drop or options.topics or options.kinds):
        return None
    table = service.store.datasets.load(dataset)
    kinds = {name: kind for name, kind in options.kinds.items() if name in table.variable_index}
    copy = as_table(table, drop=[*options.drop, *unpicked_columns(options.topics, table)], kinds=kinds)
    return (
        None if copy.id == table.id else Upload(DATASET.pack(copy), service.store.datasets.details(dataset).name)
    )


async def _json_fields(file: UploadFile) -> dict[str, Any] | None:
    """A raw body that names ids, or has only options, is a request, and no circuit's file."""
    if (file.size or 0) > MEBIBYTE:
        return None
    content = await file.read()
    await file.seek(0)
    try:
        fields = strict_json(content, "The body")
    except InvalidInput:
        return None
    if not isinstance(fields, dict):
        return None
    names_ids = any(isinstance(fields.get(part), str) for part in _PARTS)
    return fields if names_ids or fields.keys() <= PushUpload.model_fields.keys() else None


def _read(service: Context, form: Fields, part: str, options: PushUpload) -> Upload:
    hashes, name = options.label_hashes, options.name
    with blaming(f"In `{part}`"):
        if part == "circuit":
            return read_upload(service, form.file(part), partial(read_circuit, label_hashes=hashes), name)
        if part == "dataset":
            return read_log_upload(service, form.files(part), options.reading, name)
        return read_side_upload(service, form.files(part), options.reading, hashes, name)


@router.get("/models")
def list_models(service: Service, offset: Offset = 0, limit: Limit = 100) -> Page[Model]:
    return service.store.models.page(offset, limit)


@router.get("/models/{name}")
def get_model(name: str, service: Service) -> Model:
    return service.store.models.get(name)


@router.patch("/models/{name}")
def configure_model(name: str, settings: ModelSettings, service: Service) -> Model:
    """A lower `keep` deletes files at once. Checks always stay."""
    return service.store.models.configure(name, settings)


@router.delete("/models/{name}", status_code=204)
def delete_model(name: str, service: Service, force: Force = False) -> None:
    """With its history, and the files that came with its pushes. Refused with 409 while it has an alias."""
    service.store.models.delete(name, force=force)


@router.get("/models/{name}/versions")
def list_versions(name: str, service: Service, offset: Offset = 0, limit: Limit = 100) -> Page[Version]:
    return service.store.models.versions(name, offset, limit)


@router.get("/models/{name}/versions/{version}")
def get_version(name: str, version: Which, service: Service) -> Version:
    return service.store.models.version(name, version)


@router.delete("/models/{name}/versions/{version}", status_code=204)
def delete_version(name: str, version: Which, service: Service, force: Force = False) -> None:
    """With its check, and the files that came with its push. Refused with 409 while an alias points to it."""
    service.store.models.delete_version(name, version, force=force)


@router.get("/models/{name}/baseline")
def get_baseline(name: str, service: Service) -> list[Night]:
    """The 20 latest accepted versions that have a log, by their dates, oldest first."""
    return service.store.models.baseline(name)


@router.put("/models/{name}/baseline")
def start_baseline(name: str, request: BaselineRequest, service: Service) -> Model:
    """Start it anew, after a deliberate change. Only these versions stay accepted."""
    return service.store.models.accept(name, request.versions, anew=True)


@router.put("/models/{name}/baseline/{version}")
def accept_version(name: str, version: Which, service: Service) -> Model:
    """Whatever its check says. If that found wear, wear is measured from this version on."""
    return service.store.models.accept(name, [version])


@router.delete("/models/{name}/baseline/{version}")
def take_out_version(name: str, version: Which, service: Service) -> Model:
    """It keeps its files, its check and its aliases."""
    return service.store.models.take_out(name, version)


@router.put("/models/{name}/aliases/{alias}")
def move_alias(name: str, alias: str, request: AliasRequest, service: Service) -> Model:
    """Whatever the version's check says; this accepts it too. To roll back, give the version `previous`."""
    return service.store.models.move(name, alias, request.version, request.expected)


@router.delete("/models/{name}/aliases/{alias}", status_code=204)
def delete_alias(name: str, alias: str, service: Service, request: AliasRemoval | None = None) -> None:
    request = request or AliasRemoval()
    expected = request.version if request.expected is None else request.expected
    service.store.models.delete_alias(name, alias, expected)


@router.get("/models/{name}/moves")
def list_moves(name: str, service: Service, offset: Offset = 0, limit: Limit = 100) -> Page[Move]:
    """Every move of the model's aliases."""
    return service.store.models.moves(name, offset, limit)


@router.get("/models/{name}/timeline")
def get_timeline(
    name: str, service: Service, offset: Offset = 0, limit: Annotated[int, Query(ge=1, le=20_000)] = 10_000
) -> Timeline:
    """What a plot of the history needs, for many versions at once."""
    return service.store.models.timeline(name, offset, limit)
