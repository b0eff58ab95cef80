"""Jobs that make a new circuit."""

from fastapi import Response

from pcdist.learn.refit.options import Refitted
from pcdist.learn.scores import Learned
from pcdist.protocol.requests import (
    LearnRequest,
    NewCircuit,
    ProductRequest,
    RefitRequest,
    ShallowRequest,
    StoredProduct,
)
from pcdist_app.api.job_requests import StartJob, job_route
from pcdist_app.api.routing import api_router
from pcdist_worker.kinds import learn, product, refit, shallow

router = api_router("new circuits")


@job_route(router, "/learn", Learned)
async def learn_circuit(request: LearnRequest, start_job: StartJob) -> Response:
    """Learn a circuit from a dataset, store it, and score it on each dataset that is named."""
    return await start_job(learn.kind, request)


@job_route(router, "/refit", Refitted)
async def refit_circuit(request: RefitRequest, start_job: StartJob) -> Response:
    """Store a circuit's nodes with parameters from a dataset, with the old ones as their prior."""
    return await start_job(refit.kind, request)


@job_route(router, "/shallow", NewCircuit)
async def make_shallow(request: ShallowRequest, start_job: StartJob) -> Response:
    """Store the same distribution as one sum of products of leaves."""
    return await start_job(shallow.kind, request)


@job_route(router, "/products", StoredProduct)
async def multiply(request: ProductRequest, start_job: StartJob) -> Response:
    """Store p × q, scaled to mass 1."""
    return await start_job(product.kind, request)
