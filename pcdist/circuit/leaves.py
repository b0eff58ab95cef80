"""Leaves. Every leaf is a table of pieces: point masses, and disjoint intervals that are flat or Gaussian.

A discrete or Dirac leaf has only points, a uniform or Gaussian leaf one interval, a histogram many.
"""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from pcdist.circuit.variables import LARGEST_INTEGER, Variable
from pcdist.errors import InvalidCircuit

OPEN, LEFT_CLOSED, RIGHT_CLOSED, CLOSED = 0, 1, 2, 3


class Point(NamedTuple):
    value: float
    mass: float


class Interval(NamedTuple):
    """`mass`, spread evenly if `scale` is 0, and otherwise as a Gaussian truncated to the interval."""

    lower: float
    upper: float
    mass: float = 1.0
    location: float = 0.0
    scale: float = 0.0
    closed: int = CLOSED


class Leaf(NamedTuple):
    """Both lists are sorted, and every mass is positive."""

    points: Sequence[Point] = ()
    intervals: Sequence[Interval] = ()


def checked_leaf(variable: Variable, points: Iterable[Point], intervals: Iterable[Interval]) -> Leaf:
    """Validate and sort the pieces, and drop those without mass."""
    points, intervals = sorted(points), sorted(intervals)
    for point in points:
        _check_point(variable, point)
    for interval in intervals:
        _check_interval(variable, interval)
    for left, right in pairwise(points):
        if left.value == right.value:
            raise InvalidCircuit(f"the value {variable.decode(left.value)!r} occurs twice")
    for before, after in pairwise(intervals):
        if before.upper > after.lower:
            raise InvalidCircuit(f"its intervals overlap from {after.lower} to {before.upper}")
    return Leaf([point for point in points if point.mass], [piece for piece in intervals if piece.mass])


def check_weight(weight: float, what: str) -> None:
    if not 0 <= weight < math.inf:
        spelt = "NaN" if math.isnan(weight) else weight
        raise InvalidCircuit(f"a {what} is {spelt}, but must be finite and not negative")


def _check_point(variable: Variable, point: Point) -> None:
    check_weight(point.mass, "probability")
    if not math.isfinite(point.value):
        raise InvalidCircuit(f"a point lies at {point.value}, but must be finite")
    if variable.kind != "continuous" and (point.value % 1 or abs(point.value) > LARGEST_INTEGER):
        raise InvalidCircuit(f"{point.value} is no whole number within ±2^53, as {variable.name!r} needs")
    if variable.kind == "symbolic" and not 0 <= point.value < len(variable.labels):
        raise InvalidCircuit(f"{variable.name!r} has no label number {point.value:.0f}")


def _check_interval(variable: Variable, interval: Interval) -> None:
    lower, upper, mass, location, scale, _ = interval
    check_weight(mass, "mass")
    if variable.kind != "continuous":
        raise InvalidCircuit(f"it has a density, but {variable.name!r} is {variable.kind}")
    if not lower < upper:
        raise InvalidCircuit(f"its interval from {lower} to {upper} is empty")
    if not (math.isfinite(location) and 0 <= scale < math.inf):
        raise InvalidCircuit(f"location {location} and scale {scale} must be finite, and the scale positive")
    if not scale and math.isinf(upper - lower):
        raise InvalidCircuit(f"a uniform density needs a finite interval, not {lower} to {upper}")
