"""Stored datasets."""

from functools import partial

from fastapi import Response

from pcdist.protocol.requests import DatasetUpload
from pcdist.protocol.resources import DatasetDetails, Page, Stored
from pcdist_app.api.context import Service
from pcdist_app.api.forms import Form, form_body
from pcdist_app.api.readers import pack_dataset
from pcdist_app.api.routing import Limit, Named, Offset, api_router
from pcdist_app.api.uploads import read_upload, store_upload

router = api_router("datasets")


@router.post(
    "/datasets",
    status_code=201,
    response_model=DatasetDetails,
    responses={200: {"model": DatasetDetails, "description": "The dataset was already there."}},
    openapi_extra=form_body({"file": "CSV, TSV or Parquet, plain or gzipped."}, DatasetUpload),
)
async def upload_dataset(form: Form, service: Service, response: Response) -> Stored:
    """Store a table, sent as the raw body or as the multipart field `file`. Options may go in the query."""
    file = form.file("file")
    options = await form.options(DatasetUpload, besides=("file",))
    reader = partial(pack_dataset, options=options)
    return await store_upload(service, await read_upload(service, file, reader, options.name), response)


@router.get("/datasets")
def list_datasets(
    service: Service, name: Named = None, offset: Offset = 0, limit: Limit = 100
) -> Page[DatasetDetails]:
    return service.store.datasets.page(offset, limit, name)


@router.get("/datasets/{id}")
def get_dataset(id: str, service: Service) -> DatasetDetails:
    return service.store.datasets.details(id)


@router.delete("/datasets/{id}", status_code=204)
def delete_dataset(id: str, service: Service) -> None:
    """Refused with 409 while an unfinished job needs the dataset."""
    service.store.datasets.delete(id)
