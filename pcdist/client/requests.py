"""The bodies of the routes that learn, transform and compare, and the results that only the service gives."""

from typing import Annotated, Literal

from pydantic import Field

from pcdist.circuit.shallow_options import MAX_PRODUCTS, ShallowOptions
from pcdist.client.models import MAX_NAME_LENGTH, CompareForm, Id, Pair, Stored, UploadOptions, VariableDetails
from pcdist.client.requests_queries import Rows
from pcdist.distance.compare.models import CompareOptions
from pcdist.distance.divergences.models import DivergenceOptions
from pcdist.distance.drift.models import DriftOptions
from pcdist.distance.explain.models import ExplainOptions, MapOptions
from pcdist.distance.higher_density.models import MAX_BOXES, HigherDensityOptions
from pcdist.distance.matrix.models import MAX_CIRCUITS, MatrixOptions
from pcdist.distance.monte_carlo.models import SupportSummary
from pcdist.distance.options import ScopeOptions
from pcdist.formats.tables.options import TableOptions
from pcdist.learn.options import JptOptions, Learner
from pcdist.model import ExtendedFloat, Options, Result

Name = Annotated[str | None, Field(max_length=MAX_NAME_LENGTH, description="For the new circuit.")]


class DatasetUpload(TableOptions, UploadOptions):
    pass


class RegressionCircuitDetails(Stored):
    variables: list[VariableDetails]
    nodes: int
    outputs: int = Field(description="How many scores it gives for a row.")


class CompareUpload(TableOptions, CompareOptions, CompareForm):
    """The options for tables apply to each side that is one."""


class CompareRequest(CompareOptions, Pair):
    """The job that /v1/compare makes of its form."""

    datasets: list[Literal["p", "q"]]


class LearnRequest(Options):
    dataset: Id
    learner: Learner = Field(default_factory=JptOptions)
    validation: Id | None = Field(None, description="A dataset, which also tells Strudel when to stop.")
    test: Id | None = Field(None, description="A dataset that is only scored.")
    structure: Id | None = Field(
        None, description="A circuit or a regression circuit to learn on, as the learner's `reuse` says."
    )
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


class CachedSupport(SupportSummary):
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


class MatrixRequest(MatrixOptions):
    circuits: list[Id] = Field(min_length=2, max_length=MAX_CIRCUITS)


class ExpectedPredictionsRequest(Options):
    circuit: Id
    regression_circuit: Id
    rows: Rows
