"""What a comparison of circuits or tables is asked, and what it answers."""

from pydantic import Field

from pcdist.distance.options import ExactOptions
from pcdist.distance.result import Distance
from pcdist.formats.tables.options import SideOptions
from pcdist.learn.options import Learner
from pcdist.logs.causes.cause import Cause
from pcdist.logs.two_sample.result import Change, Found, Noise, SourceOptions, UnitKind


class CompareOptions(SourceOptions, ExactOptions):
    """`time_limit` is for the distance. Learning comes on top of it."""

    learner: Learner | None = Field(
        None,
        description="With one, two tables are compared by its models. Beside a circuit, it is jpt by default.",
    )
    seed: int | None = Field(0, ge=0, lt=2**63, description="For tables; null takes a new one.")


class CompareArguments(SideOptions, CompareOptions):
    """With the options for reading tables."""


class Comparison(Distance):
    """A Distance that names its two circuits. If it has `found`, it is between the sources of two tables."""

    p: str = Field(description="The id of the first circuit: the one given, or the one learned from a table.")
    q: str
    noise: Noise | None = Field(None, description="What retraining alone gives, where a model was learned.")
    found: Found | None = Field(None, description="The `verdict` on two sources rests on this.")
    change: Change | None = Field(None, description="Whether the sources differ at all: drift's `verdict`.")
    p_value: float | None = None
    causes: list[Cause] = Field(default_factory=list, description="The strongest first.")
    left_out: dict[str, str] = Field(default_factory=dict, description="Columns not compared, with the reason.")
    resplit_by: UnitKind | None = None
    block_length: int | None = None
    units: tuple[int, int] | None = Field(None, description="How many rows, blocks or groups p and q have.")
