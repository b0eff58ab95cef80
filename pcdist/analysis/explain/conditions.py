"""The bins from which regions are made, and a set of bins as a condition, for programs and for people."""

from itertools import compress
from typing import Any

import numpy as np

from pcdist.analysis.explain.bins import UNCUT, Mask
from pcdist.analysis.explain.marginals import MarginalPair
from pcdist.circuit.circuit import Floats, Integers
from pcdist.circuit.variables import Variable

End = tuple[str, float] | None
"""An end of a range, as its key in an event and its value."""

QUANTILES = 32
"""So a region's edge can move in steps of about 3% of the mass."""
MOST_LABELS_IN_TEXT = 10
HEAVY = 0.01
"""A point with this much mass, or a stretch in which p and q differ by as much, gets edges of its own."""
BLUR = 1e-3
"""The mass that may change sides when an edge is rounded to fewer digits."""


def region_edges(marginals: MarginalPair) -> Floats:
    """Each label has a bin. Numbers are cut at quantiles, where p and q cross, and around heavy points."""
    variable, points = marginals.variable, marginals.points
    if variable.kind == "symbolic":
        return np.union1d(UNCUT, np.arange(1, len(variable.labels)))
    if variable.kind == "integer":
        return np.union1d(
            UNCUT, points[1:] if len(points) <= QUANTILES else points[_telling(marginals.point_masses)]
        )
    heavy = points[marginals.point_masses.max(axis=0, initial=0) >= HEAVY]
    cuts = [UNCUT, heavy, np.nextafter(heavy, np.inf)]
    if len(points):
        below = np.cumsum(marginals.point_masses.sum(axis=0))
        cuts.append(_shortened(points[_telling(marginals.point_masses)], points, below))
    if len(marginals.breaks):
        cuts.append(_density_cuts(marginals))
    return np.unique(np.concatenate(cuts))


def _density_cuts(marginals: MarginalPair) -> Floats:
    breaks = marginals.breaks
    share = np.linspace(0, 1, max(1024 // len(breaks), 2), endpoint=False)
    fine = np.union1d(np.outer(breaks[:-1], 1 - share) + np.outer(breaks[1:], share), breaks[-1:])
    masses = marginals.density_masses(fine)
    cuts = fine[_telling(masses) - 1]
    if len(breaks) <= QUANTILES:
        cuts = np.union1d(cuts, breaks[1:-1])
    return _shortened(cuts, fine, np.cumsum(masses.sum(axis=0))[:-1])


def _telling(masses: Floats) -> Integers:
    """The cells, given in order with the masses of p and q, before which a cut is worth having."""
    below = np.cumsum(masses.sum(axis=0))
    quantiles = np.searchsorted(below, below[-1] * np.arange(1, QUANTILES) / QUANTILES, side="right")
    difference = masses[0] - masses[1]
    sign = np.where(np.abs(difference) > 1e-9 * masses.sum(axis=0), np.sign(difference), 0)
    runs = np.flatnonzero(np.diff(sign, prepend=2))
    sizes = np.abs(np.add.reduceat(difference, runs))
    large = np.flatnonzero(sizes > HEAVY * sizes.sum())
    cells = np.unique(np.concatenate([quantiles, runs[large], np.append(runs, 0)[large + 1]]))
    return cells[(cells > 0) & (cells < len(below))]


def _shortened(cuts: Floats, positions: Floats, below: Floats) -> Floats:
    """Each cut in as few digits as leave nearly the same mass below it."""
    rounded = np.array([[float(f"{cut:.{digits}g}") for cut in cuts.tolist()] for digits in range(1, 18)])
    moved = np.abs(np.interp(rounded, positions, below) - np.interp(cuts, positions, below))
    return rounded[np.argmax(moved <= BLUR, axis=0), np.arange(len(cuts))]


def describe(marginals: MarginalPair, edges: Floats, chosen: Mask) -> tuple[Any, str]:
    """The condition that a value is in a chosen bin, as in an event and as text. Numbers' bins are a run."""
    variable, bins = marginals.variable, np.flatnonzero(chosen)
    if variable.kind == "symbolic":
        return _labels(variable, chosen)
    begin, end = float(edges[bins[0]]), float(edges[bins[-1] + 1])
    ends = _integer_ends(marginals.points, begin, end) if variable.kind == "integer" else _real_ends(begin, end)
    return _range(variable.name, *ends)


def _labels(variable: Variable, chosen: Mask) -> tuple[Any, str]:
    """The text names the labels that are left out, if those are far fewer."""
    labels = list(compress(variable.labels, chosen))
    if len(labels) == 1:
        return labels[0], f"{variable.name} = {labels[0]}"
    others = list(compress(variable.labels, ~chosen))
    relation, named = ("not in", others) if len(labels) > 2 * len(others) else ("in", labels)
    more = f" and {len(named) - MOST_LABELS_IN_TEXT:,} more" if len(named) > MOST_LABELS_IN_TEXT else ""
    return labels, f"{variable.name} {relation} {{{', '.join(map(str, named[:MOST_LABELS_IN_TEXT]))}{more}}}"


def _range(name: str, lower: End, upper: End) -> tuple[Any, str]:
    if lower and upper and lower[1] == upper[1]:
        return lower[1], f"{name} = {_spell(lower[1])}"
    condition = dict(end for end in (lower, upper) if end)
    if lower and not upper:
        return condition, f"{name} {'>=' if lower[0] == 'min' else '>'} {_spell(lower[1])}"
    before = f"{_spell(lower[1])} {'<=' if lower[0] == 'min' else '<'} " if lower else ""
    after = f" {'<=' if upper[0] == 'max' else '<'} {_spell(upper[1])}" if upper else ""
    return condition, before + name + after


def _integer_ends(points: Floats, begin: float, end: float) -> tuple[End, End]:
    """`begin <= value < end`, said with values that occur."""
    inside = points[(begin <= points) & (points < end)]
    lower, upper = ("min", int(inside[0])), ("max", int(inside[-1]))
    if len(inside) == 1:
        return lower, upper
    return lower if begin > -np.inf else None, upper if end < np.inf else None


def _real_ends(begin: float, end: float) -> tuple[End, End]:
    """`begin <= value < end`, where an end just past a shorter number is said with that number."""
    before_begin, before_end = np.nextafter([begin, end], -np.inf).tolist()
    if before_end == begin:
        return ("min", begin), ("max", begin)
    lower = ("above", before_begin) if len(repr(before_begin)) < len(repr(begin)) else ("min", begin)
    upper = ("max", before_end) if len(repr(before_end)) < len(repr(end)) else ("below", end)
    return lower if begin > -np.inf else None, upper if end < np.inf else None


def _spell(number: float) -> str:
    return repr(number).removesuffix(".0")


def percentages(p: float, q: float) -> str:
    """With as many digits as tell the two apart."""
    for digits in range(2, 13):
        p_text, q_text = (
            np.format_float_positional(100 * mass, digits, fractional=False, trim="-") for mass in (p, q)
        )
        if abs(float(p_text) - float(q_text) - 100 * (p - q)) <= 15 * abs(p - q):
            break
    p_text, q_text = (text if len(text) < 16 else f"{float(text):.2g}" for text in (p_text, q_text))
    return f"{p_text}% of p, {q_text}% of q"
