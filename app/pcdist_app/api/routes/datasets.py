"""Stored datasets."""

from fastapi import Response

from pcdist.formats.tables.options import TableFormat
from pcdist.formats.tables.writing import write_csv, write_parquet
from pcdist.protocol.requests import DatasetUpload
from pcdist.protocol.resources import DatasetDetails, Page, Stored
from pcdist_app.api.context import Service
from pcdist_app.api.forms import Form, form_body
from pcdist_app.api.routing import Limit, Named, Offset, api_router
from pcdist_app.api.uploads import read_log_upload, store_upload

router = api_router("datasets")

_WRITERS = {"csv": (write_csv, "text/csv"), "parquet": (write_parquet, "application/vnd.apache.parquet")}


@router.post(
    "/datasets",
    status_code=201,
    response_model=DatasetDetails,
    responses={200: {"model": DatasetDetails, "description": "The dataset was already there."}},
    openapi_extra=form_body({"file": "CSV, TSV, Parquet, JSON Lines or .xlsx, plain or gzipped."}, DatasetUpload),
)
async def upload_dataset(form: Form, service: Service, response: Response) -> Stored:
    """Store a table, sent as the raw body or as the multipart field `file`, which a log in many files repeats.

    Options may go in the query.
    """
    files = form.files("file")
    options = await form.options(DatasetUpload, besides=("file",))
    return store_upload(service, read_log_upload(service, files, options, options.name), response)


@router.get("/datasets")
def list_datasets(
    service: Service, name: Named = None, offset: Offset = 0, limit: Limit = 100
) -> Page[DatasetDetails]:
    return service.store.datasets.page(offset, limit, name)


@router.get("/datasets/{id}")
def get_dataset(id: str, service: Service) -> DatasetDetails:
    return service.store.datasets.details(id)


@router.get(
    "/datasets/{id}/file",
    response_class=Response,
    responses={200: {"content": {media_type: {} for _, media_type in _WRITERS.values()}}},
)
def download_dataset(id: str, service: Service, format: TableFormat = "csv") -> Response:
    """The table as a file. Parquet reads back as the same dataset.

    In CSV, text that a spreadsheet would run as a formula gets an apostrophe in front.
    """
    write, media_type = _WRITERS[format]
    table = service.store.datasets.load(id)
    headers = {"Content-Disposition": f'attachment; filename="{table.id}.{format}"'}
    return Response(write(table), headers=headers, media_type=media_type)


@router.delete("/datasets/{id}", status_code=204)
def delete_dataset(id: str, service: Service) -> None:
    """Refused with 409 while an unfinished job needs the dataset."""
    service.store.datasets.delete(id)
