"""Turns disjoint boxes of a BoxSpace into a short event."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from pcdist.circuit.circuit import Floats
from pcdist.circuit.variables import Variable
from pcdist.distance.box_space import BoxAxis

Side = tuple[tuple[float, float], ...]
"""Stretches of one axis, in order and not touching."""


def as_event(boxes: Floats, variables: Sequence[Variable], axes: Sequence[BoxAxis]) -> list[dict[str, Any]]:
    sides: list[tuple[Side, ...]] = [
        tuple((stretch,) for stretch in zip(*box, strict=True)) for box in boxes.tolist()
    ]
    return [
        {
            variable.name: _condition(side, variable, axis)
            for side, variable, axis in zip(box, variables, axes, strict=True)
        }
        for box in sorted(_merged(sides, len(axes)))
    ]


def _merged(boxes: list[tuple[Side, ...]], variables: int) -> list[tuple[Side, ...]]:
    """Unite boxes that differ in one variable only, until no two do."""
    variable = unchanged = 0
    while unchanged < variables:
        alike = defaultdict(list)
        for box in boxes:
            alike[box[:variable], box[variable + 1 :]].append(box[variable])
        unchanged += 1
        if len(alike) < len(boxes):
            boxes = [(*before, _union(sides), *after) for (before, after), sides in alike.items()]
            unchanged = 1
        variable = (variable + 1) % variables
    return boxes


def _union(sides: list[Side]) -> Side:
    stretches: list[tuple[float, float]] = []
    for begin, end in sorted(chain.from_iterable(sides)):
        if stretches and stretches[-1][1] == begin:
            begin = stretches.pop()[0]
        stretches.append((begin, end))
    return tuple(stretches)


def _condition(side: Side, variable: Variable, axis: BoxAxis) -> Any:
    slots = (np.searchsorted(axis.slots, stretch) for stretch in side)
    points = [value for first, last in slots for value in axis.points[first:last].tolist()]
    chosen, ranges, densities_end = set(points), [], float(axis.slots[0])
    for begin, end in side:
        if begin < densities_end:
            ranges += _ranges(begin, min(end, densities_end), axis.points, chosen)
    values = [*ranges, *(variable.decode(point) for point in points if point in chosen)]
    return values[0] if len(values) == 1 else values


def _ranges(begin: float, end: float, points: Floats, chosen: set[float]) -> list[dict[str, float]]:
    """From `begin` to below `end`, with just the chosen point masses. Those that it covers leave `chosen`."""
    near = points[np.searchsorted(points, begin) : np.searchsorted(points, end, side="right")].tolist()
    holes = [point for point in near if point not in chosen]
    ranges, lower = [], {"above" if begin in holes else "min": begin}
    for hole in holes:
        if begin < hole < end:
            ranges.append(lower | {"below": hole})
            lower = {"above": hole}
    ranges.append(lower | {"max" if end in chosen else "below": end})
    chosen.difference_update(near)
    return ranges
