"""What the methods that have run on a pair say together."""

from collections.abc import Sequence
from typing import NamedTuple, Self

from pcdist.computation import State
from pcdist.distance.bounds import Bounds
from pcdist.distance.options import ExactOptions
from pcdist.distance.result import Distance, is_decided, verdict


class Findings(NamedTuple):
    bounds: Bounds = Bounds()
    names: Sequence[str] = ()
    estimate: Distance | None = None
    spent: float = 0.0
    """The seconds that they took."""
    patience: float = 0.0
    """The seconds for which they were planned."""

    @classmethod
    def of(cls, label: State) -> Self:
        estimate = label.get("estimate") and Distance.model_validate_json(label["estimate"])
        seconds = (label.get(name, 0.0) for name in ("spent", "patience"))
        return cls(Bounds(*label["bounds"]), label["names"], estimate, *seconds)

    def label(self) -> State:
        """For a checkpoint. `of` reads it."""
        estimate = self.estimate and self.estimate.model_dump_json()
        return self._asdict() | {"bounds": list(self.bounds), "names": list(self.names), "estimate": estimate}

    def suffice(self, options: ExactOptions) -> bool:
        return is_decided(verdict(*self.bounds, options.threshold)) or self.bounds.width <= options.tolerance

    def distance(self, options: ExactOptions, warnings: list[str], condition: str | None) -> Distance:
        bounds, estimate, side = self.bounds, self.estimate, verdict(*self.bounds, options.threshold)
        estimated = estimate.verdict if estimate and side == "undecided" else None
        return Distance(
            l1=min(max(estimate.l1, bounds.lower), bounds.upper) if estimate else sum(bounds) / 2,
            lower=bounds.lower,
            upper=bounds.upper,
            guarantee="bounded" if bounds.width else "exact",
            converged=bounds.width <= options.tolerance,
            method=("+".join(dict.fromkeys(self.names)) or "none") if bounds.width else self.names[-1],
            warnings=warnings,
            verdict=estimated or side,
            verdict_from_estimate=is_decided(estimated),
            estimate=estimate,
            condition=condition,
        )
