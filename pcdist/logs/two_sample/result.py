"""What the rows of two tables are asked about their sources, and what they show."""

import statistics
from collections.abc import Sequence
from typing import Literal, Self

from pydantic import Field, model_validator

from pcdist.circuit.variables import Kind
from pcdist.distance.options import ScopeOptions
from pcdist.distance.result import Distance
from pcdist.logs.causes.cause import Cause
from pcdist.runtime.base_models import Result

Change = Literal["changed", "unchanged", "undecided"]
UnitKind = Literal["rows", "blocks", "groups"]


class SourceOptions(ScopeOptions):
    significance: float = Field(0.05, gt=0, lt=1, description="For tables: the rate of false alarms.")
    confidence: float = Field(0.95, gt=0, lt=1, description="Of an interval that is statistical.")
    group: str | None = Field(
        None,
        description="A column whose rows stay together, and which is not compared. By default one that numbers "
        "the episodes, or else the file.",
    )
    block_length: int | None = Field(
        None,
        ge=1,
        description="Keep about this many consecutive rows together; 1 permutes single rows. By default it is "
        "chosen from the rows' autocorrelation.",
    )
    seed: int | None = Field(None, ge=0, lt=2**63, description="To repeat an answer.")

    @model_validator(mode="after")
    def _one_unit(self) -> Self:
        if self.group is not None and self.block_length is not None:
            raise ValueError("give `group` or `block_length`, not both")
        return self


def group_kinds(group: str | None) -> dict[str, Kind]:
    """The `kinds` to read a table with. A group may be a day, and dates are read only on request."""
    return {} if group is None else {group: "symbolic"}


class Noise(Result):
    """The distances that chance alone gives, between random parts of the same rows."""

    median: float
    lower: float = Field(description="The 5th percentile.")
    upper: float = Field(description="The 95th percentile.")

    @classmethod
    def of(cls, distances: Sequence[float]) -> Self:
        # Doubling the values lets a single one through.
        steps = statistics.quantiles([*distances] * (1 + (len(distances) == 1)), n=20, method="inclusive")
        return cls(median=steps[9], lower=steps[0], upper=steps[-1])


class Found(Result):
    """Twice the gap in probability on the event that was learned to tell the sources apart."""

    lower: float
    upper: float


class Evidence(Result):
    """What one of the tests of two tables has shown, or all of them together."""

    p_value: float = 1.0
    can_reject: bool = True
    """Whether there are enough units for any p-value to be significant."""
    causes: list[Cause] = Field(default_factory=list)
    doubts: list[str] = Field(default_factory=list)
    """What was seen, but in too few units to prove it."""
    l1: float = 0.0
    found: Found = Field(default_factory=lambda: Found(lower=0.0, upper=0.0))
    resplits: list[float] = Field(default_factory=list)


class TwoSampleResult(Result):
    change: Change
    p_value: float
    l1: float
    found: Found
    causes: list[Cause]
    left_out: dict[str, str]
    empty: dict[str, Literal["p", "q"]]
    resplit_by: UnitKind
    block_length: int | None
    units: tuple[int, int]
    resplits: list[float]
    """What `l1` is for each of some random permutations."""
    seed: int
    warnings: list[str]

    def distance(self, confidence: float, condition: str | None) -> Distance:
        """No number of rows rules out a difference, so there is no upper bound."""
        return Distance(
            l1=self.l1,
            lower=self.found.lower,
            upper=2.0,
            guarantee="statistical",
            converged=True,
            method="rows",
            confidence=confidence,
            seed=self.seed,
            condition=condition,
        )
