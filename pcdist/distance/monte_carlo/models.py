"""What a caller can ask of a Monte Carlo estimate."""

from typing import Literal

from pydantic import Field

from pcdist.distance.options import ComparisonOptions
from pcdist.runtime.base_models import Result

SEEDS = 2**53
"""Seeds lie below this, so that they survive a JSON reader that has only floats."""

DEFAULT_SAMPLES = 10_000
THRESHOLD_SAMPLES = 1_000_000
"""A threshold alone gets this many samples to be decided."""

Estimator = Literal["mixture", "indicator", "uniform"]


class MonteCarloOptions(ComparisonOptions):
    samples: int | None = Field(
        None,
        ge=1,
        lt=2**53,
        description="The draws from each circuit: 10,000 by default. With `tolerance` or `threshold`, the most.",
    )
    tolerance: float | None = Field(None, gt=0, description="Sample until `upper − lower` is at most this.")
    estimator: Estimator = Field("mixture", description="What is averaged. `mixture` has the least error.")
    confidence: float = Field(0.95, gt=0, lt=1, description="The least chance that the interval holds the truth.")
    seed: int | None = Field(None, ge=0, lt=SEEDS, description="By default a new one, which the answer names.")

    @property
    def stops_early(self) -> bool:
        return self.tolerance is not None or self.threshold is not None

    @property
    def planned_samples(self) -> int | None:
        """The most draws that are asked for, or None if only the tolerance says."""
        if self.samples is not None or self.tolerance is not None:
            return self.samples
        return DEFAULT_SAMPLES if self.threshold is None else THRESHOLD_SAMPLES


class SupportSummary(Result):
    """A cover of two circuits' supports by boxes, which may overlap."""

    variables: list[str]
    boxes: int
    log_volume: float = Field(
        description="The natural log of the boxes' total volume. Labels, integers and point masses count 1 each."
    )
    bounds: dict[str, tuple[float, float]] = Field(description="The range of each numeric variable.")
