"""Events of random-events to and from the plain form: a list of boxes, each a map of variables to conditions.

A condition is a value, a range, or a list of them. A range has `min` or `above`, and `max` or `below`; an end
that is left out is infinite.
"""

import math
import operator
from collections.abc import Iterable, Mapping
from functools import reduce
from typing import Any

from pcdist.bridge.library import from_json, imported, installed_dialect, made, plain_label
from pcdist.circuit.variables import Variable
from pcdist.errors import InvalidQuery

Box = Mapping[str, Any]
_ENDS = (("min", "above"), ("max", "below"))


def event_from_random_events(event: Any) -> list[dict[str, Any]]:
    """An Event or a SimpleEvent as boxes. An empty event has none, and a variable that is free is left out."""
    boxes = []
    for simple in [event] if hasattr(event, "items") else event.simple_sets:
        box = {variable.name: _parts(variable, values) for variable, values in simple.items()}
        if all(box.values()):
            boxes.append(
                {name: parts if len(parts) > 1 else parts[0] for name, parts in box.items() if {} not in parts}
            )
    return boxes


def event_to_random_events(boxes: Box | Iterable[Box], variables: Iterable[Any], *, disjoint: bool = False) -> Any:
    """The union of boxes as an Event, over our variables or, to keep Enum labels, over those of a live model.

    random-events adds up the boxes of an Event, so they are cut apart, which is slow, unless they are known to
    be `disjoint`. It rounds the ends of intervals to about 7 digits.
    """
    algebra, dialect = imported("random_events.product_algebra"), installed_dialect()
    live = {
        each.name: from_json(dialect.variable(each)) if isinstance(each, Variable) else each for each in variables
    }
    simples = []
    for box in [boxes] if isinstance(boxes, Mapping) else boxes:
        if unknown := [name for name in box if name not in live]:
            raise InvalidQuery(f"The event names {unknown[0]!r}, which is none of the variables.")
        sets = {each: _set(each, box[name]) if name in box else each.domain for name, each in live.items()}
        if not any(values.is_empty() for values in sets.values()):
            simples.append(made(algebra.SimpleEvent, sets))
    event = made(algebra.Event, *simples)
    return event if disjoint or len(simples) < 2 else event.make_disjoint()


def _parts(variable: Any, values: Any) -> list[Any]:
    simple_sets = [simple for simple in values.simple_sets if not simple.is_empty()]
    if hasattr(variable.domain, "all_elements"):
        return [plain_label(simple.element) for simple in simple_sets]
    return [_range(simple) for simple in simple_sets]


def _range(interval: Any) -> float | dict[str, float]:
    if interval.lower == interval.upper:
        return interval.lower
    ends = zip(_ENDS, (interval.lower, interval.upper), (interval.left, interval.right), strict=True)
    return {keys[bound.name == "OPEN"]: end for keys, end, bound in ends if math.isfinite(end)}


def _set(variable: Any, condition: Any) -> Any:
    parts = condition if isinstance(condition, list | tuple) else [condition]
    if not hasattr(variable.domain, "all_elements"):
        intervals = [interval for part in parts if not (interval := _interval(variable.name, part)).is_empty()]
        empty = made(imported("random_events.interval").Interval)
        return reduce(operator.or_, (interval.as_composite_set() for interval in intervals), empty)
    elements = {plain_label(simple.element): simple for simple in variable.domain.simple_sets}
    for part in parts:
        if isinstance(part, Mapping | list) or part not in elements:
            raise InvalidQuery(f"{part!r} is no label of {variable.name!r}.")
    return made(type(variable.domain), *(elements[part] for part in dict.fromkeys(parts)))


def _interval(name: str, part: Any) -> Any:
    intervals = imported("random_events.interval")
    ends = part if isinstance(part, Mapping) else {"min": part, "max": part}
    one_key_an_end = len(ends) == sum(any(key in ends for key in keys) for keys in _ENDS)
    if not one_key_an_end or not all(
        isinstance(end, int | float) and not math.isnan(end) for end in ends.values()
    ):
        raise InvalidQuery(
            f"The condition {part!r} on {name!r} is neither a number nor a range with `min` or `above`, "
            "and `max` or `below`."
        )
    lower, upper = ends.get("min", ends.get("above", -math.inf)), ends.get("max", ends.get("below", math.inf))
    left, right = (intervals.Bound["CLOSED" if closed in ends else "OPEN"] for closed, _ in _ENDS)
    return made(intervals.SimpleInterval, lower, upper, left, right)
