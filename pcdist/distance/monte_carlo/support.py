"""The union of two circuits' supports, as a cover by boxes that may overlap.

The cover is held as a circuit: a sum of one flat product for each box, weighted by volume. So its draws are
uniform on each box, and its density is the number of boxes over a point, divided by their total volume.
"""

import json
import math
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from pcdist.bridge.coerce import CircuitLike
from pcdist.bridge.events import event_to_random_events
from pcdist.circuit.assembly import Node, assemble
from pcdist.circuit.circuit import LEAF, PRODUCT, SUM, Circuit, Graph, Integers, Intervals, Points
from pcdist.circuit.leaves import Interval, Leaf, Point
from pcdist.circuit.spans import owners
from pcdist.circuit.variables import Variable
from pcdist.computation import State
from pcdist.distance.comparable import comparable
from pcdist.distance.monte_carlo.models import SupportSummary
from pcdist.distance.monte_carlo.support_boxes import BoxSide, covering_boxes
from pcdist.errors import InvalidFile, Unsupported
from pcdist.queries.events import EventLike

STATE_VERSION = 1


@dataclass(frozen=True)
class SupportUnion:
    """Get one from `support_union`."""

    cover: Circuit
    log_volume: float

    @property
    def summary(self) -> SupportSummary:
        cover = self.cover
        owner = np.concatenate([owners(cover.points.start), *[owners(cover.intervals.start)] * 2])
        ends = np.concatenate([cover.points.value, cover.intervals.lower, cover.intervals.upper])
        lowest, highest = np.full(len(cover.variables), math.inf), np.full(len(cover.variables), -math.inf)
        np.minimum.at(lowest, cover.graph.variable[owner], ends)
        np.maximum.at(highest, cover.graph.variable[owner], ends)
        ranges = zip(cover.variables, lowest, highest, strict=True)
        return SupportSummary(
            variables=[variable.name for variable in cover.variables],
            boxes=len(cover.children(cover.root)),
            log_volume=self.log_volume,
            bounds={variable.name: (start, end) for variable, start, end in ranges if not variable.labels},
        )

    def event(self) -> list[dict[str, list[Any]]]:
        """The boxes, as an event that `probability` and `condition` take."""
        cover = self.cover
        sides = {}
        for node in np.flatnonzero(cover.graph.kind == LEAF).tolist():
            variable, leaf = cover.variables[cover.graph.variable[node]], cover.leaf(node)
            ranges = [{"min": interval.lower, "max": interval.upper} for interval in leaf.intervals]
            sides[node] = variable.name, [*(variable.decode(point.value) for point in leaf.points), *ranges]
        return [dict(sides[leaf] for leaf in cover.children(box)) for box in cover.children(cover.root)]

    def random_event(self) -> Any:
        """The union as an Event of random-events, which needs `pcdist[pm]`."""
        return event_to_random_events(self.event(), self.cover.variables)

    def state(self) -> State:
        """For a cache. `from_state` reads it."""
        variables = json.dumps([asdict(variable) for variable in self.cover.variables])
        return {
            "version": STATE_VERSION,
            "log_volume": self.log_volume,
            "variables": variables,
            **self.cover.arrays(),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        if state.get("version") != STATE_VERSION:
            raise InvalidFile(f"A support union of version {state.get('version')} cannot be read.")
        variables = tuple(Variable(**described) for described in json.loads(state["variables"]))
        graph, points, intervals = (
            [np.array(state[f"{table.__name__.lower()}.{field}"]) for field in table._fields]
            for table in (Graph, Points, Intervals)
        )
        return cls(Circuit(variables, Graph(*graph), Points(*points), Intervals(*intervals)), state["log_volume"])


def support_union(
    p: CircuitLike,
    q: CircuitLike,
    *,
    variables: list[str] | None = None,
    given: EventLike = None,
    rename: dict[str, str] | None = None,
) -> SupportUnion:
    """Boxes that together are where p or q is positive, up to the ends of intervals. The order does not matter."""
    p, q = comparable(p, q, variables, given, rename)
    check_bounded(p, q)
    return _cover(p.variables, *covering_boxes(p, q))


def check_bounded(p: Circuit, q: Circuit) -> None:
    for name, circuit in (("p", p), ("q", q)):
        unbounded = owners(circuit.intervals.start)[np.isinf(circuit.intervals.upper - circuit.intervals.lower)]
        if len(unbounded):
            variable = circuit.variables[circuit.graph.variable[unbounded[0]]]
            raise Unsupported(
                f"The support of {name} is unbounded in {variable.name!r}, so nothing is uniform on it. "
                "Use the `mixture` estimator, or bound the variable with `given`."
            )


def _cover(variables: tuple[Variable, ...], sides: list[BoxSide], boxes: Integers) -> SupportUnion:
    """Sides and boxes are sorted by content, which makes the cover the same for (p, q) and (q, p)."""
    order = sorted(range(len(sides)), key=sides.__getitem__)
    boxes = np.unique(np.argsort(order)[boxes], axis=0)
    nodes, lengths = [], []
    for variable, points, ranges in (sides[number] for number in order):
        length = len(points) + sum(upper - lower for lower, upper in ranges)
        intervals = [Interval(lower, upper, (upper - lower) / length or math.ulp(0.0)) for lower, upper in ranges]
        nodes.append(Node(LEAF, variable=variable, leaf=Leaf([Point(at, 1 / length) for at in points], intervals)))
        lengths.append(length)
    log_volumes = np.log(lengths)[boxes].sum(axis=1)
    log_volume = float(np.logaddexp.reduce(log_volumes))
    nodes += [Node(PRODUCT, box, [1.0] * len(box)) for box in boxes.tolist()]
    shares = np.exp(log_volumes - log_volumes.max())
    shares = np.maximum(shares / shares.sum(), math.ulp(0.0))
    nodes.append(Node(SUM, range(len(sides), len(nodes)), shares.tolist()))
    return SupportUnion(assemble(variables, nodes, len(nodes) - 1), log_volume)
