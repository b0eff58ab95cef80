"""What one pass over a spectrum tells about each node, and the bounds that follow from that alone."""

import math
from typing import NamedTuple

import numpy as np

from pcdist.circuit.circuit import Floats
from pcdist.distance.spectrum.terms import Spectrum
from pcdist.runtime.kernel import inner_kernel, int64

TIE = 1e-14
"""Log ratios that are this close differ only by rounding."""

P, Q, LOW, HIGH, ATOMS, TIED, SIZE, P_TILTED, Q_TILTED = range(9)


class Outline(NamedTuple):
    """One entry for each node, or for each of some terms."""

    p: Floats
    q: Floats
    low: Floats
    high: Floats
    """The range of the log ratio."""
    atoms: Floats
    """How many there are. Those of a node with one ratio count as one, and a curve as infinitely many."""
    tied: Floats
    """The mass of the atoms in whose every term p equals q."""
    size: Floats
    """The terms below, with a shared node counted each time."""
    p_tilted: Floats
    q_tilted: Floats
    """Σ p²/q and Σ q²/p, which bound the tails of the ratio."""


def node_outlines(spectrum: Spectrum) -> Floats:
    """One row for each node, with the columns of an Outline."""
    rows = np.empty((len(spectrum.shape.start) - 1, len(Outline._fields)))
    _fill_nodes(spectrum, rows)
    return rows


def last_terms_outline(spectrum: Spectrum, nodes: Floats, first: int) -> Outline:
    """Of the terms from `first` on."""
    rows = np.empty((len(spectrum.p) - first, len(Outline._fields)))
    _fill_terms(spectrum, nodes, first, rows)
    return Outline(*rows.T)


def overlap_bounds(outline: Outline) -> tuple[Floats, Floats]:
    """Merging all atoms into one can only raise the overlap, and spreading them to the extremes only lower it."""
    upper = np.minimum(outline.p, outline.q)
    below, above = np.exp(np.minimum(outline.low, 0)), np.exp(-np.maximum(outline.high, 0))
    # The chord under min(ratio, 1), unless the range is so narrow that the plainer bound is more accurate.
    with np.errstate(divide="ignore", invalid="ignore"):
        chord = (outline.p * above * (1 - below) + outline.q * below * (1 - above)) / (1 - below * above)
    lower = np.where(below * above < 0.99, chord, upper * np.maximum(below, above))
    decided = (outline.low >= -TIE) | (outline.high <= TIE)
    return np.where(decided, upper, np.minimum(lower, upper)), upper


@inner_kernel
def _term(spectrum: Spectrum, nodes: Floats, term: int) -> tuple[float, ...]:
    p, q, low, high = spectrum.p[term], spectrum.q[term], spectrum.low[term], spectrum.high[term]
    atoms, size, tied = 1.0, 1.0, q if abs(low) <= TIE else 0.0
    p_tilted, q_tilted = p * (p / q), q * (q / p)
    if spectrum.curve[term] >= 0:
        atoms, tied, p_tilted, q_tilted = math.inf, 0.0, math.inf, math.inf
    for at in range(spectrum.shape.factor_start[term], spectrum.shape.factor_start[term + 1]):
        row = nodes[spectrum.shape.factor[at]]
        p, q, low, high = p * row[P], q * row[Q], low + row[LOW], high + row[HIGH]
        atoms, tied, size = atoms * row[ATOMS], tied * row[TIED], size + row[SIZE]
        p_tilted, q_tilted = p_tilted * row[P_TILTED], q_tilted * row[Q_TILTED]
    return p, q, low, high, atoms, tied, size, p_tilted, q_tilted


@inner_kernel
def _fill_nodes(spectrum: Spectrum, nodes: Floats) -> None:
    for node in range(len(nodes)):
        row = nodes[node]
        for column in range(len(row)):
            row[column] = 0.0
        low, high = math.inf, -math.inf
        for term in range(int64(spectrum.shape.start[node]), spectrum.shape.start[node + 1]):
            values = _term(spectrum, nodes, term)
            low, high = min(low, values[LOW]), max(high, values[HIGH])
            for column in range(len(values)):
                row[column] += values[column]
        row[LOW], row[HIGH] = low, high
        if high - low <= TIE:
            row[ATOMS] = 1.0


@inner_kernel
def _fill_terms(spectrum: Spectrum, nodes: Floats, first: int, rows: Floats) -> None:
    for at in range(len(rows)):
        values = _term(spectrum, nodes, first + at)
        for column in range(len(values)):
            rows[at, column] = values[column]
