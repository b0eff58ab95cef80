"""What a comparison of circuits or tables is asked, and what it answers."""

from typing import Literal

from pydantic import Field

from pcdist.distance.options import ExactOptions
from pcdist.distance.result import Distance, Verdict
from pcdist.formats.tables.options import SideOptions
from pcdist.learn.options import Learner
from pcdist.logs.causes.cause import Cause
from pcdist.logs.outcome.result import Outcome, OutcomeOptions
from pcdist.logs.two_sample.result import Change, Found, Noise, SourceOptions, UnitKind
from pcdist.runtime.base_models import Result

SideName = Literal["p", "q"]


class CompareOptions(OutcomeOptions, SourceOptions, ExactOptions):
    """`time_limit` is for the distance. Learning comes on top of it."""

    learner: Learner | None = Field(
        None, description="With one, a table is first learned from, and two models are compared."
    )
    by: str | None = Field(None, description="Compare each label of this variable on its own. The worst decides.")
    seed: int | None = Field(0, ge=0, lt=2**63, description="For tables; null takes a new one.")


class CompareArguments(SideOptions, CompareOptions):
    """With the options for reading tables."""


class Impossible(Result):
    """The rows to which a circuit gives probability 0."""

    share: float
    lower: float = Field(description="Of the share, at `confidence`. L1 is at least twice this.")
    count: int
    rows: list[int] = Field(description="The first hundred, counted from 0.")
    columns: dict[str, float] = Field(description="Those at fault, each with its share of all rows.")


class Comparison(Distance):
    """A Distance that names its two circuits. If it has `found`, it rests on rows, of a table or sampled."""

    p: str = Field(description="The id of the first circuit: the one given, or the one learned from a table.")
    q: str
    rename: dict[str, str] | None = Field(None, description="What further requests on `p` and `q` must pass.")
    noise: Noise | None = Field(None, description="What retraining alone gives, where a model was learned.")
    found: Found | None = Field(None, description="The `verdict` on two sources rests on this.")
    change: Change | None = Field(None, description="Whether the sources differ at all: drift's `verdict`.")
    p_value: float | None = None
    causes: list[Cause] = Field(default_factory=list, description="The strongest first.")
    left_out: dict[str, str] = Field(default_factory=dict, description="Columns not compared, with the reason.")
    resplit_by: UnitKind | None = None
    block_length: int | None = None
    units: tuple[int, int] | None = Field(None, description="How many rows, blocks or groups p and q have.")
    empty: dict[str, SideName] = Field(default_factory=dict, description="Columns with no value on one side.")
    circuit_side: SideName | None = Field(None, description="Where a circuit was tested against rows: its side.")
    impossible: Impossible | None = Field(None, description="Where a circuit was tested against rows.")
    outcome: Outcome | None = Field(None, description="With it, `l1` is between the outcome's distributions.")
    only_in: SideName | None = Field(None, description="The one side that has this label of `by`, or `given`.")
    by: str | None = None
    groups: "dict[str, Comparison] | None" = Field(
        None, description="For each label of `by`, the worst first. The size and the verdict here are the worst's."
    )


class FitCheck(Result):
    """Whether a new circuit fits some rows no worse, by the threshold, than the deployed one does."""

    verdict: Verdict
    threshold: float
    deployed: Comparison
    new: Comparison
    text: str
