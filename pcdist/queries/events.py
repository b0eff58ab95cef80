"""Events as users write them, read into disjoint boxes.

{"grasp": ["top", "left"], "x": {"min": 0.2, "below": 0.4}}     all of these hold
[{"x": {"max": 0}}, {"tries": 3}]                               at least one of these holds
"""

import math
import reprlib
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pcdist.bridge.events import event_from_random_events
from pcdist.circuit.box_tree import BoxTree
from pcdist.circuit.circuit import Circuit
from pcdist.circuit.variables import Variable
from pcdist.errors import InvalidQuery, LimitExceeded
from pcdist.queries.value_sets import AFTER, BEFORE, END, START, Box, Edge, Span, difference, single, union
from pcdist.queries.values import encode, find_variable, number

EventLike = Any
"""A map from variables to values and ranges, a list of such maps, or a random-events event."""

MAX_BOXES = 100_000
MAX_OVERLAP_STEPS = 500_000
"""Making a union disjoint can take exponential time, so it is given up after a few seconds' work."""
HULL_VARIABLES = 64
"""A first test of whether boxes meet looks at no more, which bounds its memory."""

_STARTS, _ENDS = {"min": BEFORE, "above": AFTER}, {"max": AFTER, "below": BEFORE}
_SPELT_INFINITIES = {"Infinity": math.inf, "-Infinity": -math.inf}


def event_maps(event: EventLike) -> list[Mapping[str, Any]]:
    """The maps whose union the event is."""
    if type(event).__module__.startswith("random_events."):
        event = event_from_random_events(event)
    maps = list(event) if isinstance(event, list | tuple) else [event]
    if len(maps) > MAX_BOXES:
        raise LimitExceeded(f"The event has {len(maps):,} alternatives, and the limit is {MAX_BOXES:,}.")
    for each in maps:
        if not isinstance(each, Mapping):
            raise InvalidQuery(
                f"An event maps variables to values, or is a list of such maps; {reprlib.repr(each)} is neither."
            )
    return maps


def event_boxes(circuit: Circuit, event: EventLike) -> list[Box]:
    """Disjoint boxes, none of them empty, whose union is the event."""
    boxes = [_box(circuit, conditions) for conditions in event_maps(event)]
    boxes = [box for box in boxes if all(box.values())]
    return _disjoint(boxes) if len(boxes) > 1 else boxes


def _box(circuit: Circuit, conditions: Mapping[str, Any]) -> Box:
    box = {}
    for name, allowed in conditions.items():
        index = find_variable(circuit, name)
        allowed = allowed.tolist() if isinstance(allowed, np.ndarray) else allowed
        choices = allowed if isinstance(allowed, list | tuple | set | frozenset) else [allowed]
        box[index] = union(_span(circuit.variables[index], choice) for choice in choices)
    return box


def _span(variable: Variable, choice: Any) -> Span:
    if not isinstance(choice, Mapping):
        return single(encode(variable, choice))
    if variable.kind == "symbolic":
        raise InvalidQuery(f"{variable.name!r} is symbolic and has no ranges. List its labels instead.")
    if not choice or any(key not in _STARTS and key not in _ENDS for key in choice):
        raise InvalidQuery(
            f"A range of {variable.name!r} takes `min` or `above`, and `max` or `below`, "
            f"not {reprlib.repr(choice)}."
        )
    start, end = _edge(variable, choice, _STARTS, START), _edge(variable, choice, _ENDS, END)
    if start[0] > end[0]:
        raise InvalidQuery(f"The range of {variable.name!r} starts at {start[0]}, after its end at {end[0]}.")
    return Span(max(start, START), min(end, END))


def _edge(variable: Variable, bounds: Mapping[str, Any], sides: dict[str, int], default: Edge) -> Edge:
    given = [key for key in sides if bounds.get(key) is not None]
    if len(given) > 1:
        raise InvalidQuery(f"A range of {variable.name!r} has both `{given[0]}` and `{given[1]}`. Keep one.")
    if not given:
        return default
    bound = bounds[given[0]]
    bound = _SPELT_INFINITIES.get(bound, bound) if isinstance(bound, str) else bound
    return number(variable, bound), sides[given[0]]


def _disjoint(boxes: Sequence[Box]) -> list[Box]:
    """Take from each box the earlier ones whose hulls meet its own."""
    lower, upper = _hulls(boxes)
    tree = BoxTree(lower, upper)
    result: list[Box] = []
    budget = MAX_OVERLAP_STEPS + 100 * len(boxes)
    for index, box in enumerate(boxes):
        parts = [box]
        meeting = tree.meeting(lower[index : index + 1], upper[index : index + 1])[1]
        budget -= len(meeting) // 100
        for earlier in np.sort(meeting[meeting < index]).tolist():
            budget -= len(parts) * (1 + sum(map(len, boxes[earlier].values())))
            parts = [piece for part in parts for piece in difference(part, boxes[earlier])]
            if budget < 0 or len(result) + len(parts) > MAX_BOXES:
                raise LimitExceeded(
                    "The event's alternatives overlap in too many ways to count each part once. "
                    "Give fewer, or ones that exclude each other."
                )
            if not parts:
                break
        result += parts
    return result


def _hulls(boxes: Sequence[Box]) -> np.ndarray:
    """The least and the greatest float of each box, as float64[2, boxes, variables named the most]."""
    named = Counter(variable for box in boxes for variable in box).most_common(HULL_VARIABLES)
    column = {variable: at for at, (variable, _) in enumerate(named)}
    hulls = np.full((len(boxes), len(column), 2), [-math.inf, math.inf])
    for row, box in enumerate(boxes):
        for variable in box.keys() & column.keys():
            values = box[variable]
            (start, start_side), (end, end_side) = values[0].start, values[-1].end
            hulls[row, column[variable]] = (
                math.nextafter(start, end) if start_side == AFTER else start,
                math.nextafter(end, start) if end_side == BEFORE else end,
            )
    return np.sort(hulls).transpose(2, 0, 1)
