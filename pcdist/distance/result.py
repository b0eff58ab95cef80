"""What a comparison answers."""

from typing import Literal

from pydantic import Field, computed_field

from pcdist.runtime.base_models import Conditioned

Verdict = Literal["within", "exceeds", "undecided"]

ON_THRESHOLD = 1e-13
"""A distance that only rounding takes past the threshold is within it."""


class Distance(Conditioned):
    """The L1 distance, from 0 to 2, and an interval that holds it."""

    l1: float = Field(description="The integral of |p − q|, from 0 to 2.")
    lower: float
    upper: float
    guarantee: Literal["exact", "bounded", "statistical"] = Field(
        description="`exact`: up to rounding. `bounded`: the interval holds the truth with certainty. "
        "`statistical`: it does so at the stated confidence, for any sample size."
    )
    converged: bool = Field(description="Whether the interval is as narrow as was asked for.")
    method: str
    seconds: float = 0.0
    warnings: list[str] = Field(default_factory=list)
    cached: bool = False
    verdict: Verdict | None = Field(None, description="Where the distance lies against `threshold`.")
    verdict_from_estimate: bool = Field(
        False, description="`verdict` is that of `estimate`, and holds at its confidence, not with certainty."
    )
    estimate: "Distance | None" = Field(None, description="A Monte Carlo estimate, beside a wide interval.")
    standard_error: float | None = None
    confidence: float | None = None
    samples: int | None = Field(None, description="The draws from each circuit.")
    seed: int | None = None

    @computed_field(description="Half of `l1`, from 0 to 1.")  # type: ignore[prop-decorator]
    @property
    def total_variation(self) -> float:
        return self.l1 / 2


def is_decided(side: Verdict | None) -> bool:
    return side in ("within", "exceeds")


def verdict(lower: float, upper: float, threshold: float | None) -> Verdict | None:
    if threshold is None:
        return None
    if upper <= threshold + ON_THRESHOLD:
        return "within"
    return "exceeds" if lower > threshold else "undecided"
