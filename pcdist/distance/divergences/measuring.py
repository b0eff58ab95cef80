"""Gets each divergence from the best source that the circuits allow: their pairing, their grid, or samples."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Unpack

from pcdist import keywords
from pcdist.bridge.coerce import CircuitLike
from pcdist.circuit.pair_warnings import pair_warnings
from pcdist.computation import Computation, Report, Round, Shard, State, run
from pcdist.distance.comparable import comparable
from pcdist.distance.divergences.gridded import Gridded
from pcdist.distance.divergences.paired import paired_values
from pcdist.distance.divergences.quantities import DivergenceOptions, Divergences, Quantity
from pcdist.distance.divergences.sampled import HIGHEST, Sampled
from pcdist.distance.grid.cell_sum import grid_seconds
from pcdist.distance.resolution import tail_error
from pcdist.errors import Unsupported
from pcdist.queries.event_text import event_text
from pcdist.runtime.base_models import spelt_out

LONGEST_GRID_SECONDS = 10.0
"""Past this, exact values are not worth the wait, and samples take over."""
NOT_NEGATIVE = ("kl", "reverse_kl", "squared_l2", *HIGHEST)


@spelt_out(DivergenceOptions)
def divergences(
    p: CircuitLike,
    q: CircuitLike,
    *,
    progress: Callable[[Report[Divergences]], None] | None = None,
    **options: Unpack[keywords.DivergenceOptionsDict],
) -> Divergences:
    """KL, entropies, Hellinger, Jensen-Shannon and others, in nats.

    >>> import pcdist
    >>> from pcdist.examples import path
    >>> pcdist.divergences(path("robot_before.json"), path("robot_after.json")).hellinger.guarantee
    'exact'

    Parameters
    ----------
    p, q
        The circuits: each a `Circuit`, a path, or another library's model.
    progress
        Called now and then with a report of how far the work is.

    Returns
    -------
    Divergences
        Each quantity has a `value`, an interval and a `guarantee`.
    """
    return run(DivergenceComputation(p, q, DivergenceOptions.checked(**options)), progress)


class DivergenceComputation(Computation[Divergences]):
    def __init__(self, p: CircuitLike, q: CircuitLike, options: DivergenceOptions) -> None:
        self.options = options
        self.p, self.q = comparable(p, q, options.variables, options.given, options.rename)

    @cached_property
    def _rest(self) -> Gridded | Sampled:
        if grid_seconds(self.p, self.q) <= LONGEST_GRID_SECONDS:
            return Gridded(self.p, self.q)
        return Sampled(self.p, self.q, self.options)

    def start(self) -> Round:
        paired = {name: float(value) for name, value in paired_values(self.p, self.q).items()}
        return Round({"paired": paired}, [] if "kl" in paired else [Shard(self._rest.first_state())])

    def advance(self, state: State, seconds: float) -> Shard:
        return self._rest.advance(state, seconds)

    def gather(self, finished: Round) -> Round:
        return Round({**finished.summary, "rest": finished.shards[0].state})

    def report(self, current: Round) -> Report[Divergences]:
        if current.shards:
            return Report(min(current.shards[0].state["progress"], 1.0), None)
        found = self._rest.quantities(current.summary["rest"]) if "rest" in current.summary else {}
        found |= {name: Quantity.exact(value, "pairing") for name, value in current.summary["paired"].items()}
        if any(math.isnan(quantity.value) for quantity in found.values()):
            raise Unsupported("The divergences overflow a float. Rescale the variables with the widest leaves.")
        found |= {name: _clipped(found[name], HIGHEST.get(name, math.inf)) for name in NOT_NEGATIVE}
        found["hellinger"] = _hellinger(found["bhattacharyya_coefficient"])
        sampled = any(quantity.method == "monte_carlo" for quantity in found.values())
        sampling = self.options.model_dump(include={"samples", "confidence", "seed"}) if sampled else {}
        notes = {"warnings": self._warnings(), "condition": event_text(self.options.given)}
        return Report(1.0, Divergences.model_validate(found | sampling | notes))

    def _warnings(self) -> list[str]:
        warnings, error = pair_warnings(self.p, self.q), tail_error(self.p) + tail_error(self.q)
        if error > 1e-9:
            warnings.append(f"A Gaussian is truncated so far out in its tail that rounding may reach {error:.1g}.")
        return warnings


def _clipped(quantity: Quantity, highest: float) -> Quantity:
    ends = {name: min(max(getattr(quantity, name), 0.0), highest) for name in ("value", "lower", "upper")}
    return quantity.model_copy(update=ends)


def _hellinger(coefficient: Quantity) -> Quantity:
    def distance(value: float) -> float:
        """The root would turn the coefficient's rounding into 1e-8."""
        return math.sqrt(1 - value) if 1 - value > 1e-14 else 0.0

    ends = {"value": coefficient.value, "lower": coefficient.upper, "upper": coefficient.lower}
    return coefficient.model_copy(
        update={name: distance(end) for name, end in ends.items()} | {"standard_error": None}
    )
