"""What a caller asks for, and gets, of the divergences."""

from typing import Literal, Self

from pydantic import Field

from pcdist.distance.monte_carlo.models import SEEDS
from pcdist.distance.options import ScopeOptions
from pcdist.runtime.base_models import Conditioned, ExtendedFloat, Result


class DivergenceOptions(ScopeOptions):
    samples: int = Field(
        100_000, ge=2, le=10**9, description="The draws from each circuit, for what is not exact."
    )
    confidence: float = Field(0.95, gt=0, lt=1, description="Of the intervals of quantities that are sampled.")
    seed: int = Field(0, ge=0, lt=SEEDS, description="For quantities that are sampled.")


class Quantity(Result):
    value: ExtendedFloat
    lower: ExtendedFloat
    upper: ExtendedFloat
    guarantee: Literal["exact", "statistical", "asymptotic"] = Field(
        description="`exact`: up to rounding. `statistical`: the interval holds at the stated confidence, for any "
        "sample size. `asymptotic`: it does so only as samples grow, and rare points can lie far outside it."
    )
    method: str
    standard_error: ExtendedFloat | None = None

    @classmethod
    def exact(cls, value: float, method: str) -> Self:
        return cls(value=value, lower=value, upper=value, guarantee="exact", method=method)


class Divergences(Conditioned):
    """Logarithms are natural. Entropies and squared L2 are those of densities, and so depend on units."""

    kl: Quantity = Field(description="KL(p‖q). Infinite if p has mass where q has none.")
    reverse_kl: Quantity = Field(description="KL(q‖p).")
    entropy_p: Quantity
    entropy_q: Quantity
    cross_entropy: Quantity = Field(description="The mean of −log q under p.")
    reverse_cross_entropy: Quantity = Field(description="The mean of −log p under q.")
    bhattacharyya_coefficient: Quantity = Field(description="The integral of √(pq), from 0 to 1.")
    hellinger: Quantity = Field(description="√(1 − that coefficient), from 0 to 1.")
    jensen_shannon: Quantity = Field(description="The divergence, from 0 to log 2.")
    squared_l2: Quantity = Field(description="The integral of (p − q)².")
    samples: int | None = Field(None, description="The draws from each circuit, if anything was sampled.")
    confidence: float | None = None
    seed: int | None = None
    seconds: float = 0.0
    warnings: list[str] = Field(default_factory=list)
