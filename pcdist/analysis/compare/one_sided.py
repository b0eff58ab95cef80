"""Evidence that only one side allows. That is the largest change, and no bad input."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcdist.analysis.compare.comparison import CompareOptions, Comparison
from pcdist.analysis.compare.sides import aligned
from pcdist.bridge.sides import Side
from pcdist.circuit.circuit import Circuit, Integers
from pcdist.distance.options import ScopeOptions
from pcdist.distance.result import verdict
from pcdist.errors import InvalidQuery
from pcdist.logs.causes import phrases
from pcdist.logs.causes.cause import Axis, Cause, CausePlot
from pcdist.logs.episodes import episode_of_row
from pcdist.logs.two_sample.result import Found
from pcdist.logs.two_sample.scope import named_in, rows_where
from pcdist.queries.event_text import event_text
from pcdist.queries.events import EventLike, event_boxes
from pcdist.queries.inference import probability
from pcdist.queries.transforms import condition
from pcdist.table.bookkeeping import episode_column


class Presence(NamedTuple):
    """How much of one side some evidence holds in."""

    share: float
    """Of a table's units, or a circuit's mass. It is 0 only if the evidence is absent."""
    circuit: Circuit | None = None
    """Given the evidence."""
    rows: NDArray[np.bool_] | None = None
    unit: Integers | None = None

    @property
    def units(self) -> float:
        return math.inf if self.unit is None else int(self.unit.max()) + 1

    def within(self, rows: NDArray[np.bool_]) -> "Presence":
        assert self.unit is not None
        rows = rows if self.rows is None else rows & self.rows
        return self._replace(share=len(np.unique(self.unit[rows])) / self.units, rows=rows)


def presence(side: Side, event: EventLike, options: CompareOptions) -> Presence:
    """The side knows the other's labels."""
    if not isinstance(side, Circuit):
        # Robots that are numbered in order look like episodes, and one episode may be missing by chance.
        others = side.select([name for name in side.variable_index if name != options.by])
        group = options.group if options.group in side.variable_index else episode_column(others)
        episode = episode_of_row(side, group, by_value=False)
        return Presence(1.0, unit=episode if episode.any() else np.arange(side.rows)).within(
            rows_where(side, event)
        )
    if event is None:
        return Presence(1.0, side)
    event_boxes(side, event)  # It raises for a fault in the event itself.
    try:
        return Presence(max(probability(side, event), math.ulp(0)), condition(side, event))
    except InvalidQuery:
        return Presence(0.0)


def given_on_one_side(p: Side, q: Side, options: CompareOptions) -> Comparison | None:
    if options.given is None:
        return None
    sides = [presence(side, options.given, options) for side in aligned(p, q, options)]
    variable = next(iter(named_in(ScopeOptions(given=options.given))), "")
    return one_sided(sides, variable, str(event_text(options.given)), options)


def one_sided(sides: Sequence[Presence], variable: str, words: str, options: CompareOptions) -> Comparison | None:
    """None unless just one side has the evidence. A table may lack by chance what is rare in the other side."""
    p, q = sides
    if bool(p.share) == bool(q.share):
        return None
    (own, other), (name, other_name) = ((p, q), "pq") if p.share else ((q, p), "qp")
    if other.units == math.inf:
        p_value = 0.0
    elif own.units == math.inf:
        p_value = (1 - own.share) ** other.units
    else:
        p_value = min(2 * (own.units / (own.units + other.units)) ** (own.share * own.units), 1)
    is_shown, is_exact = p_value <= options.significance, own.units == other.units == math.inf
    lower, axis = 2.0 * is_shown, Axis(title=words, labels=["no", "yes"])
    plot = CausePlot(axes=[axis], p=[1 - p.share, p.share], q=[1 - q.share, q.share])
    text = f"{words} in {phrases.percent(own.share)} of {name}, and never in {other_name}"
    of_rows = {"found": Found(lower=lower, upper=2.0), "confidence": options.confidence, "p_value": p_value}
    return Comparison.model_validate(
        {"p": "", "q": "", "l1": lower, "lower": lower, "upper": 2.0, "converged": True, "only_in": name}
        | (
            {"guarantee": "exact", "method": "support"}
            if is_exact
            else {"guarantee": "statistical", "method": "rows"}
        )
        | ({} if is_exact else of_rows | {"change": "changed" if is_shown else "undecided"})
        | {
            "verdict": verdict(lower, 2.0, 0.0 if options.outcome else options.threshold),
            "condition": event_text(options.given),
            "causes": [Cause(variables=[variable], text=text, p_value=p_value, plot=plot)] if is_shown else [],
            "warnings": [] if is_shown else [f"{text}. That is rare enough to be chance. Longer logs would tell."],
        }
    )
