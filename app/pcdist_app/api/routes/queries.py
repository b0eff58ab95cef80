"""Questions to one stored circuit. They are answered at once."""

from collections.abc import Iterator

import numpy as np
from fastapi import Response
from pydantic_core import to_json

from pcdist.circuit.circuit import Circuit, Floats
from pcdist.circuit.sampling import sample_rows
from pcdist.circuit.variables import Variable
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
    check_row_count,
)
from pcdist.queries import inference
from pcdist.queries.answers import Mode
from pcdist.queries.event_text import event_text
from pcdist.queries.rows import decode_rows
from pcdist.queries.transforms import condition
from pcdist_app.api.context import Context, Service
from pcdist_app.api.routing import api_router
from pcdist_store.settings import MEBIBYTE

router = api_router("queries")

_QUICK_EDGE_VISITS = 100_000_000
"""Fewer are done sooner than their time could be estimated."""
_NUMBER_WIDTH = 24


@router.post("/circuits/{id}/log-likelihood")
def log_likelihood(id: str, request: LogLikelihoodRequest, service: Service) -> LogLikelihoods:
    """The natural log of each row's density or mass. Variables that a row lacks are marginalised."""
    circuit = service.store.circuits.load(id)
    _check_rows(service, circuit, len(request.rows))
    return LogLikelihoods(log_likelihood=inference.log_likelihood(circuit, request.rows).tolist())


@router.post("/circuits/{id}/probability")
def probability(id: str, request: ProbabilityRequest, service: Service) -> Probability:
    """P(event | given)."""
    circuit = service.store.circuits.load(id)
    found = inference.probability(circuit, request.event, request.given)
    return Probability(probability=found, condition=event_text(request.given))


@router.post("/circuits/{id}/sample", response_model=Samples)
def sample(id: str, request: SampleRequest, service: Service) -> Response:
    """Independent draws. The same seed gives the same rows."""
    circuit = service.store.circuits.load(id)
    _check_rows(service, circuit, request.count)
    seed = new_seed() if request.seed is None else request.seed
    drawn_from = circuit if request.given is None else condition(circuit, request.given)
    rows = sample_rows(drawn_from, request.count, np.random.default_rng(seed))
    listed = b",".join(_written(circuit, rows, service.settings.max_reply_bytes))
    rest = Samples(rows=[], seed=seed, condition=event_text(request.given)).model_dump_json(exclude={"rows"})
    return Response(b'{"rows":[%b],%b' % (listed, rest[1:].encode()), media_type="application/json")


@router.post("/circuits/{id}/mode")
def mode(id: str, service: Service, request: ModeRequest | None = None) -> Mode:
    """The most likely state of a deterministic circuit."""
    return inference.mode(service.store.circuits.load(id), request.given if request else None)


def _written(circuit: Circuit, rows: Floats, most_bytes: int) -> Iterator[bytes]:
    """The rows of `pcdist.sample`, in batches that are small however long the names and labels are."""
    step, size = 1 + MEBIBYTE // sum(map(_width, circuit.variables)), 0
    for at in range(0, len(rows), step):
        yield (batch := to_json(decode_rows(circuit, rows[at : at + step]))[1:-1])
        if (size := size + len(batch) + 1) > most_bytes:
            raise LimitExceeded(
                f"These rows would take over {most_bytes:,} bytes, which is the limit (PCDIST_MAX_REPLY_BYTES). "
                f"About {at:,} fit: use several requests."
            )


def _width(variable: Variable) -> int:
    """About the most characters that it takes in a row."""
    return len(variable.name) + max((len(str(label)) for label in variable.labels), default=_NUMBER_WIDTH)


def _check_rows(service: Context, circuit: Circuit, count: int) -> None:
    check_row_count(count, len(circuit.variables))
    most = service.settings.max_request_seconds
    if count * circuit.edges > _QUICK_EDGE_VISITS and (expected := count * seconds_per_sample(circuit)) > most:
        raise LimitExceeded(
            f"These rows would take about {expected:.2g} seconds, and the limit for a request is {most:g} "
            "(PCDIST_MAX_REQUEST_SECONDS). Use several requests."
        )
