"""What a test for drift is asked, and what it answers."""

from typing import Literal, Self

from pydantic import Field, model_validator

from pcdist.circuit.variables import Kind
from pcdist.distance.options import ScopeOptions
from pcdist.distance.result import Distance
from pcdist.formats.tables.options import SideOptions
from pcdist.learn.options import JptOptions, Learner
from pcdist.runtime.base_models import Result


class DriftOptions(ScopeOptions):
    learner: Learner = Field(
        default_factory=lambda: JptOptions(min_samples_per_leaf=0.3),
        description="By default a tree with `min_samples_per_leaf` 0.3: larger trees can hide a shift.",
    )
    resplits: int = Field(99, ge=1, le=2000, description="How often the pooled rows are dealt out anew.")
    significance: float = Field(0.05, gt=0, lt=1, description="The rate of false alarms that is accepted.")
    group: str | None = Field(
        None, description="A column, such as the episode, whose rows stay together. The models leave it out."
    )
    block_length: int | None = Field(
        None,
        ge=1,
        description="Keep about this many consecutive rows together; 1 deals single rows. By default it is "
        "chosen from the rows' autocorrelation.",
    )
    tolerance: float = Field(1e-3, gt=0, description="The widest `upper − lower` wanted of each distance.")
    time_limit: float = Field(10, gt=0, description="Seconds of computing for each distance.")
    seed: int | None = Field(None, ge=0, lt=2**63)

    @model_validator(mode="after")
    def _one_unit(self) -> Self:
        if self.group is not None and self.block_length is not None:
            raise ValueError("give `group` or `block_length`, not both")
        return self


class DriftArguments(SideOptions, DriftOptions):
    """With the options for reading the tables."""


class Resplit(Result):
    """The L1 distance between the models of one re-split."""

    l1: float
    lower: float
    upper: float


class Noise(Result):
    """The distances that retraining alone gives."""

    median: float
    lower: float = Field(description="The 5th percentile.")
    upper: float = Field(description="The 95th percentile.")


class DriftResult(Result):
    distance: Distance = Field(description="Between the models of the two tables.")
    p_value: float = Field(description="(1 + k)/(1 + B), where k of the B re-splits may be at least as far apart.")
    drifted: bool = Field(description="Whether `p_value` is at most `significance`.")
    significance: float
    noise: Noise
    resplits: list[Resplit]
    resplit_by: Literal["rows", "blocks", "groups"]
    block_length: int | None = None
    units: tuple[int, int] = Field(description="How many rows, blocks or groups p and q have.")
    seed: int
    seconds: float = 0.0
    warnings: list[str] = Field(default_factory=list)


def group_kinds(group: str | None) -> dict[str, Kind]:
    """The `kinds` to read a table with. A group may be a day, and dates are read only on request."""
    return {} if group is None else {group: "symbolic"}
