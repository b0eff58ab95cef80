"""The bodies of requests, and the results that only the service gives."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, WithJsonSchema

from pcdist.analysis.compare.comparison import CompareArguments, CompareOptions
from pcdist.analysis.drift.drift_result import DriftOptions
from pcdist.analysis.explain.explanation import ExplainOptions, MapOptions
from pcdist.analysis.matrix.distance_matrix import MAX_CIRCUITS, MatrixOptions
from pcdist.circuit.variables import Label
from pcdist.distance.divergences.quantities import DivergenceOptions
from pcdist.distance.higher_density.event import MAX_BOXES, HigherDensityOptions
from pcdist.distance.monte_carlo.models import SEEDS, MonteCarloOptions, SupportSummary
from pcdist.distance.options import ExactOptions, ScopeOptions
from pcdist.errors import LimitExceeded
from pcdist.formats.tables.options import TableOptions
from pcdist.learn.options import JptOptions, Learner
from pcdist.learn.refit.options import RefitOptions
from pcdist.logs.history.result import MOST_RUNS, CheckOptions
from pcdist.protocol.resources import MAX_NAME_LENGTH, Id, LabelHashes
from pcdist.queries.answers import MAX_PRODUCTS, ShallowOptions
from pcdist.runtime.base_models import Conditioned, ExtendedFloat, Options, Result

MAX_VALUES = 10_000_000
"""Rows times the circuit's variables, in one request or reply."""

# The library checks values and events against the circuit, and says more than a union of types could.
_VALUE = {"type": ["number", "string", "boolean"]}
_RANGE = {
    "type": "object",
    "properties": {end: {"type": ["number", "string", "null"]} for end in ("min", "above", "max", "below")},
    "additionalProperties": False,
}
_CHOICES = [_VALUE, _RANGE, {"type": "array", "items": {"anyOf": [_VALUE, _RANGE]}}]
_BOX = {"type": "object", "additionalProperties": {"anyOf": _CHOICES}}
_EVENTS = [_BOX, {"type": "array", "items": _BOX}]

Event = Annotated[
    Any,
    WithJsonSchema({"anyOf": _EVENTS}),
    Field(description="Maps variables to a value, a list or a range. A list of such maps is their union."),
]
Evidence = Annotated[
    Any, WithJsonSchema({"anyOf": [*_EVENTS, {"type": "null"}]}), Field(description="An event that holds.")
]
Rows = Annotated[
    list[dict[str, Annotated[Any, WithJsonSchema({"anyOf": [_VALUE, {"type": "null"}]})]]],
    Field(description="Each maps variables to values. A variable that is absent or null is marginalised."),
]
Name = Annotated[str | None, Field(max_length=MAX_NAME_LENGTH, description="For the new circuit.")]


class UploadOptions(Options):
    name: str | None = Field(None, max_length=MAX_NAME_LENGTH, description="By default the file's name.")


class CircuitUpload(UploadOptions):
    label_hashes: LabelHashes = None


class DatasetUpload(TableOptions, UploadOptions):
    pass


class Pair(Options):
    p: Id
    q: Id


class ExactRequest(ExactOptions, Pair):
    pass


class MonteCarloRequest(MonteCarloOptions, Pair):
    pass


class CompareUpload(CompareArguments):
    """The options for tables apply to each side that is one."""

    label_hashes: LabelHashes = None
    p_label_hashes: LabelHashes = None
    q_label_hashes: LabelHashes = None


class CompareRequest(CompareOptions, Pair):
    """The job that /v1/compare makes of its form."""

    datasets: list[Literal["p", "q"]]


class CheckRequest(CheckOptions):
    """The job that /v1/check makes of its form."""

    baseline: list[Id] = Field(max_length=MOST_RUNS)
    run: Id
    names: list[str]
    """Those of the baseline, and then the run's. The service fills in the empty ones."""


class LearnRequest(Options):
    dataset: Id
    learner: Learner = Field(default_factory=JptOptions)
    validation: Id | None = Field(None, description="A dataset, which also tells Strudel when to stop.")
    test: Id | None = Field(None, description="A dataset that is only scored.")
    structure: Id | None = Field(
        None, description="A circuit or a regression circuit to learn on, as the learner's `reuse` says."
    )
    name: Name = None


class RefitRequest(RefitOptions):
    circuit: Id
    dataset: Id
    validation: Id | None = Field(None, description="A dataset that tells EM when to stop.")
    name: Name = None


class ShallowRequest(ShallowOptions):
    circuit: Id
    max_products: int = Field(MAX_PRODUCTS, ge=1, le=MAX_PRODUCTS, description="Refuse more products.")
    name: Name = None


class NewCircuit(Result):
    circuit: str = Field(description="The id of the circuit.")


class ProductRequest(Pair):
    name: Name = None


class StoredProduct(NewCircuit):
    """p(x) × q(x) = circuit(x) × constant."""

    constant: ExtendedFloat = Field(description="The integral of p × q.")
    log_constant: float = Field(description="Its natural log, which neither overflows nor underflows.")


class SupportUnionRequest(ScopeOptions, Pair):
    pass


class CachedSupport(SupportSummary, Conditioned):
    cached: bool = Field(description="The union had been computed before.")


class HigherDensityRequest(HigherDensityOptions, Pair):
    max_boxes: int = Field(MAX_BOXES, ge=1, le=MAX_BOXES, description="Refuse more boxes, counted before merging.")


class DivergenceRequest(DivergenceOptions, Pair):
    pass


class ExplainRequest(ExplainOptions, Pair):
    pass


class MapRequest(MapOptions, Pair):
    pass


class DriftRequest(DriftOptions, Pair):
    """`p` and `q` are datasets."""

    datasets: ClassVar = ("p", "q")


class MatrixRequest(MatrixOptions):
    circuits: list[Id] = Field(min_length=2, max_length=MAX_CIRCUITS)


class ExpectedPredictionsRequest(Options):
    circuit: Id
    regression_circuit: Id
    rows: Rows


class LogLikelihoodRequest(Options):
    rows: Rows


class LogLikelihoods(Result):
    log_likelihood: list[ExtendedFloat] = Field(description="For each row, the natural log of its density.")


class ModeRequest(Options):
    given: Evidence = None


class ProbabilityRequest(Options):
    event: Event
    given: Evidence = None


class Probability(Conditioned):
    probability: float


class SampleRequest(Options):
    count: int = Field(ge=0, le=MAX_VALUES, strict=True)
    seed: int | None = Field(None, ge=0, lt=SEEDS, description="By default a new one, which the answer names.")
    given: Evidence = None


class Samples(Conditioned):
    rows: list[dict[str, Label]]
    seed: int


def check_row_count(count: int, variables: int) -> None:
    """Of one request or reply."""
    if count > (most := MAX_VALUES // variables):
        raise LimitExceeded(
            f"These are {count:,} rows, and the limit for {variables:,} variables is {most:,} "
            f"({MAX_VALUES:,} values). Use several requests."
        )
