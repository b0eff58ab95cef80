"""What every certain method of computing L1 reports."""

from typing import NamedTuple

ROUNDING = 1e-12
"""How much rounding may add up to, on the L1 scale. Intervals that are not exact are widened by it."""


class Bounds(NamedTuple):
    """lower ≤ L1 ≤ upper with certainty, padding for rounding included. They are equal if the answer is exact."""

    lower: float = 0.0
    upper: float = 2.0

    @property
    def width(self) -> float:
        return self.upper - self.lower

    def padded(self, error: float) -> "Bounds":
        if error >= 2:
            return Bounds()
        return between(self.lower - error, self.upper + error) if error else self

    def within(self, other: "Bounds") -> "Bounds":
        """What both say together."""
        if not other.width:
            return other
        if not self.width:
            return self
        lower, upper = max(self.lower, other.lower), min(self.upper, other.upper)
        return Bounds(min(lower, upper), max(lower, upper))


def exactly(l1: float) -> Bounds:
    value = min(float(l1), 2.0) if l1 > ROUNDING / 10 else 0.0
    return Bounds(value, value)


def between(lower: float, upper: float) -> Bounds:
    return Bounds(min(max(float(lower), 0.0), 2.0) - ROUNDING, max(float(upper), 0.0) + ROUNDING).within(Bounds())
