"""Upload and compare in one request."""

from functools import partial

from fastapi import Response

from app.context import Context, Service
from app.forms import Fields, Form, form_body
from app.job_requests import StartJob, job_route
from app.readers import pack_circuit
from app.routing import api_router
from app.uploads import read_upload
from pcdist.client.models import CompareForm, ExactRequest
from pcdist.distance.options import ExactOptions
from pcdist.distance.result import Distance
from pcdist.errors import InvalidInput
from worker.kinds import exact_l1
from worker.submission import Upload

router = api_router("distances")

_FILES = {"p": "A circuit in any known format, plain or gzipped.", "q": "The other one."}


@job_route(router, "/compare", Distance, openapi_extra=form_body(_FILES, CompareForm))
async def compare(form: Form, service: Service, start_job: StartJob) -> Response:
    """Store two files and start an exact comparison of them. If either is refused, neither is stored."""
    for side in _FILES:
        form.file(side)
    options = await form.options(CompareForm, besides=(*_FILES,))
    p, q = [await _read(service, form, side, options) for side in _FILES]
    exact_options = options.model_dump(include=set(ExactOptions.model_fields))
    request = ExactRequest(p=p.packed.id, q=q.packed.id, **exact_options)
    return await start_job(exact_l1.kind, request, uploads=[p, q])


async def _read(service: Context, form: Fields, side: str, options: CompareForm) -> Upload:
    label_hashes = getattr(options, f"{side}_label_hashes") or options.label_hashes
    try:
        return await read_upload(service, form.file(side), partial(pack_circuit, label_hashes=label_hashes))
    except InvalidInput as error:
        raise type(error)(f"In `{side}`: {error}") from None
