"""Questions to one stored circuit. They are answered at once."""

from collections.abc import Callable
from functools import partial

import numpy as np
from fastapi import Response
from pydantic_core import to_json

from pcdist.circuit.circuit import Circuit
from pcdist.circuit.sampling import sample_rows
from pcdist.distance.monte_carlo.batches import new_seed, seconds_per_sample
from pcdist.errors import LimitExceeded
from pcdist.protocol.requests import (
    LogLikelihoodRequest,
    LogLikelihoods,
    ModeRequest,
    Probability,
    ProbabilityRequest,
    SampleRequest,
    Samples,
)
from pcdist.queries import inference
from pcdist.queries.answers import Mode
from pcdist.queries.rows import decode_rows
from pcdist.queries.transforms import condition
from pcdist_app.api.context import Context, Service
from pcdist_app.api.routing import api_router
from pcdist_worker.rows import check_row_count

router = api_router("queries")

_VALUES_PER_BATCH = 50_000
_QUICK_EDGE_VISITS = 100_000_000


@router.post("/circuits/{id}/log-likelihood", response_model=LogLikelihoods)
async def log_likelihood(id: str, request: LogLikelihoodRequest, service: Service) -> Response:
    """The natural log of each row's density or mass. Variables that a row lacks are marginalised."""

    def answer(circuit: Circuit) -> str:
        _check_rows(service, circuit, len(request.rows))
        logs = inference.log_likelihood(circuit, request.rows)
        return LogLikelihoods(log_likelihood=logs.tolist()).model_dump_json()

    return await _reply(service, id, answer)


@router.post("/circuits/{id}/probability", response_model=Probability)
async def probability(id: str, request: ProbabilityRequest, service: Service) -> Response:
    """P(event | given)."""

    def answer(circuit: Circuit) -> str:
        return Probability(
            probability=inference.probability(circuit, request.event, request.given)
        ).model_dump_json()

    return await _reply(service, id, answer)


@router.post("/circuits/{id}/sample", response_model=Samples)
async def sample(id: str, request: SampleRequest, service: Service) -> Response:
    """Independent draws. The same seed gives the same rows."""
    return await _reply(service, id, partial(_samples, service, request))


@router.post("/circuits/{id}/mode", response_model=Mode)
async def mode(id: str, service: Service, request: ModeRequest | None = None) -> Response:
    """The most likely state of a deterministic circuit."""
    given = request.given if request else None
    return await _reply(service, id, lambda circuit: inference.mode(circuit, given).model_dump_json())


async def _reply(service: Context, id: str, answer: Callable[[Circuit], str | bytes]) -> Response:
    """The JSON is written in the thread too, since that can take longer than the answer."""
    content = await service.computing.run(lambda: answer(service.store.circuits.load(id)))
    return Response(content, media_type="application/json")


def _samples(service: Context, request: SampleRequest, circuit: Circuit) -> bytes:
    """The rows of `pcdist.sample`. Written in batches, they take a tenth of the memory and free the GIL often."""
    _check_rows(service, circuit, request.count)
    seed = new_seed() if request.seed is None else request.seed
    circuit = circuit if request.given is None else condition(circuit, request.given)
    rows = sample_rows(circuit, request.count, np.random.default_rng(seed))
    step = 1 + _VALUES_PER_BATCH // len(circuit.variables)
    batches = (to_json(decode_rows(circuit, rows[at : at + step]))[1:-1] for at in range(0, len(rows), step))
    return b'{"rows":[%b],"seed":%d}' % (b",".join(batches), seed)


def _check_rows(service: Context, circuit: Circuit, count: int) -> None:
    check_row_count(circuit, count)
    most = service.settings.max_request_seconds
    if count * circuit.edges > _QUICK_EDGE_VISITS and (expected := count * seconds_per_sample(circuit)) > most:
        raise LimitExceeded(
            f"These rows would take about {expected:.2g} seconds, and the limit for a request is {most:g} "
            "(PCDIST_MAX_REQUEST_SECONDS). Use several requests."
        )
