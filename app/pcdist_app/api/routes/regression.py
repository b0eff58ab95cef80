"""Stored regression circuits, and their expected predictions."""

from fastapi import Response

from pcdist.formats.regression import read_regression
from pcdist.protocol.requests import ExpectedPredictionsRequest, UploadOptions
from pcdist.protocol.resources import Page, RegressionCircuitDetails, Stored
from pcdist.queries.answers import ExpectedPredictions
from pcdist_app.api.context import Service
from pcdist_app.api.forms import Form, form_body
from pcdist_app.api.job_requests import StartJob, job_route
from pcdist_app.api.routing import Limit, Named, Offset, api_router
from pcdist_app.api.uploads import read_upload, store_upload
from pcdist_worker.kinds import expected_predictions

router = api_router("regression")


@router.post(
    "/regression-circuits",
    status_code=201,
    response_model=RegressionCircuitDetails,
    responses={200: {"model": RegressionCircuitDetails, "description": "It was already there."}},
    openapi_extra=form_body({"file": "A `.circuit` file, plain or gzipped."}, UploadOptions),
)
async def upload_regression_circuit(form: Form, service: Service, response: Response) -> Stored:
    """Store a regression or logistic circuit, sent as the raw body or as the multipart field `file`."""
    file = form.file("file")
    options = await form.options(UploadOptions, besides=("file",))
    upload = read_upload(service, file, read_regression, options.name)
    return store_upload(service, upload, response)


@router.get("/regression-circuits")
def list_regression_circuits(
    service: Service, name: Named = None, offset: Offset = 0, limit: Limit = 100
) -> Page[RegressionCircuitDetails]:
    return service.store.regression_circuits.page(offset, limit, name)


@router.get("/regression-circuits/{id}")
def get_regression_circuit(id: str, service: Service) -> RegressionCircuitDetails:
    return service.store.regression_circuits.details(id)


@router.delete("/regression-circuits/{id}", status_code=204)
def delete_regression_circuit(id: str, service: Service) -> None:
    """Refused with 409 while an unfinished job needs it."""
    service.store.regression_circuits.delete(id)


@job_route(router, "/expected-predictions", ExpectedPredictions)
async def predict(request: ExpectedPredictionsRequest, start_job: StartJob) -> Response:
    """For each row, the mean score over the values that it lacks, as `circuit` distributes them."""
    return await start_job(expected_predictions.kind, request)
