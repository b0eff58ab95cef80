"""Stored circuits."""

from functools import partial

from fastapi import Response

from pcdist.formats.files import read_circuit
from pcdist.formats.registry import WRITERS
from pcdist.formats.writing import Format, write_circuit
from pcdist.protocol.requests import CircuitUpload
from pcdist.protocol.resources import CircuitDetails, Page, Stored
from pcdist_app.api.context import Service
from pcdist_app.api.forms import Form, form_body
from pcdist_app.api.routing import Limit, Named, Offset, api_router
from pcdist_app.api.uploads import read_upload, store_upload

router = api_router("circuits")


@router.post(
    "/circuits",
    status_code=201,
    response_model=CircuitDetails,
    responses={200: {"model": CircuitDetails, "description": "The circuit was already there."}},
    openapi_extra=form_body({"file": "A circuit in any known format, plain or gzipped."}, CircuitUpload),
)
async def upload_circuit(form: Form, service: Service, response: Response) -> Stored:
    """Store a circuit, sent as the raw body or as the multipart field `file`. Options may go in the query."""
    file = form.file("file")
    options = await form.options(CircuitUpload, besides=("file",))
    reader = partial(read_circuit, label_hashes=options.label_hashes)
    return store_upload(service, read_upload(service, file, reader, options.name), response)


@router.get("/circuits")
def list_circuits(
    service: Service, name: Named = None, offset: Offset = 0, limit: Limit = 100
) -> Page[CircuitDetails]:
    return service.store.circuits.page(offset, limit, name)


@router.get("/circuits/{id}")
def get_circuit(id: str, service: Service) -> CircuitDetails:
    return service.store.circuits.details(id)


@router.delete("/circuits/{id}", status_code=204)
def delete_circuit(id: str, service: Service) -> None:
    """Refused with 409 while an unfinished job needs the circuit."""
    service.store.circuits.delete(id)


@router.get(
    "/circuits/{id}/file",
    response_class=Response,
    responses={200: {"content": {"application/json": {}, "text/plain": {}}}},
)
def download_circuit(id: str, service: Service, format: Format = "pcdist") -> Response:
    """The circuit as a file."""
    content = write_circuit(service.store.circuits.load(id), format)
    suffix = WRITERS[format].suffixes[0]
    media_type = "application/json" if suffix == ".json" else "text/plain"
    headers = {"Content-Disposition": f'attachment; filename="{id}{suffix}"'}
    return Response(content, headers=headers, media_type=media_type)
