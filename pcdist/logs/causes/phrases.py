"""Numbers and lists as they stand in a sentence."""

import math
from collections.abc import Sequence

_LONGEST_LABEL = 60


def figure(value: float, scale: float | None = None) -> str:
    """To two digits of `scale`, which by default is the value itself."""
    scale = abs(scale or value)
    if not 0 < scale < math.inf or not value:
        return f"{value + 0.0:.6g}"
    return f"{round(value, 1 - math.floor(math.log10(scale))) + 0.0:.12g}"


def percent(share: float) -> str:
    """Only none is 0%, and only all is 100%."""
    return f"{figure(100 * share, 100 * min(share, 1 - share, 0.99) * (1 if share < 0.5 else 10))}%"


def shares(subject: str, before: float, after: float, noun: str = "rows") -> str:
    return f"{subject} in {percent(after)} of {noun}, {trend(before, after)} {percent(before)}"


def trend(before: float, after: float) -> str:
    return "up from" if after > before else "down from"


def moved(before: float, after: float, unit: str = "") -> str:
    """As in "5.2 s, up from 4.9", with enough digits to tell the two apart."""
    old, new = (figure(each, min(each, 10 * abs(after - before))) for each in (before, after))
    return f"{new}{unit and ' '}{unit}, {trend(before, after)} {old}"


def unusual(names: Sequence[str]) -> str:
    return f"{joined(names)} {'has an unusual value' if len(names) == 1 else 'have an unusual mix of values'}"


def factor(ratio: float) -> str:
    """As in "varies 15% more"."""
    if ratio >= 2:
        return f"{figure(ratio)} times as much"
    return f"{percent(abs(ratio - 1))} {'more' if ratio > 1 else 'less'}"


def direction(shift: float) -> str:
    return f"{figure(abs(shift))} {'higher' if shift > 0 else 'lower'}"


def joined(names: Sequence[str], most: int = 3) -> str:
    *others, last = [*names[:most], *([f"{len(names) - most} more"] if len(names) > most else [])]
    return f"{', '.join(others)} and {last}" if others else last


def short(label: str) -> str:
    return label if len(label) <= _LONGEST_LABEL else f"{label[:_LONGEST_LABEL]}…"
