"""What a test for drift is asked, and what it answers."""

from pydantic import Field

from pcdist.analysis.compare.comparison import Impossible
from pcdist.distance.result import Distance
from pcdist.formats.tables.options import SideOptions
from pcdist.learn.options import Learner
from pcdist.logs.causes.cause import Cause
from pcdist.logs.two_sample.result import Change, Noise, SourceOptions, UnitKind
from pcdist.runtime.base_models import Conditioned, Result


class DriftOptions(SourceOptions):
    learner: Learner | None = Field(None, description="With one, `distance` and `noise` are those of its models.")
    resplits: int = Field(
        99, ge=1, le=2000, description="How many random permutations of the rows measure the `noise`."
    )
    tolerance: float = Field(1e-3, gt=0, description="The widest `upper − lower` wanted between two models.")
    time_limit: float | None = Field(
        None,
        gt=0,
        description="Seconds for the test of the rows, and for each distance of two models. "
        "By default the test has no limit, and a distance has 10.",
    )


class DriftArguments(SideOptions, DriftOptions):
    """With the options for reading the tables."""


class Resplit(Result):
    """The L1 distance under one random permutation of the rows."""

    l1: float
    lower: float
    upper: float


class DriftResult(Conditioned):
    verdict: Change = Field(description="`undecided` if there are too few units for the test to reject.")
    drifted: bool | None = Field(description="Whether `p_value` is at most `significance`; null if undecided.")
    p_value: float = Field(
        description="The share of random permutations of the units that differ at least as clearly."
    )
    significance: float
    causes: list[Cause] = Field(description="The strongest first.")
    left_out: dict[str, str] = Field(description="Columns that were not compared, each with the reason.")
    distance: Distance = Field(description="Between the sources or, if a learner is named, between its models.")
    noise: Noise
    resplits: list[Resplit]
    resplit_by: UnitKind
    block_length: int | None = None
    units: tuple[int, int] = Field(description="How many rows, blocks or groups p and q have.")
    impossible: Impossible | None = Field(None, description="Where one side is a circuit.")
    seed: int
    seconds: float = 0.0
    warnings: list[str] = Field(default_factory=list)
