"""Cuts a spectrum into parts, whose overlaps add up and can be worked out independently."""

from heapq import heappop, heappush
from math import prod
from typing import NamedTuple

import numpy as np

from pcdist.circuit.circuit import Floats, Integers
from pcdist.circuit.pairing.pairs import Shape
from pcdist.distance.spectrum.enumeration import list_sizes
from pcdist.distance.spectrum.outline import ATOMS, SIZE, Outline, last_terms_outline
from pcdist.distance.spectrum.terms import Spectrum

MOST_OPENINGS = 2000
"""Balancing runs in Python, and this keeps it to a fraction of a second."""
FEW_ATOMS = 2**12


class Parts(NamedTuple):
    """Each part is one term of the spectrum."""

    spectrum: Spectrum
    nodes: Floats
    term: Integers
    outline: Outline
    size: Floats
    """The terms that one pass over a part reads."""
    lists: Floats
    """The `list_sizes` of its enumeration."""


class _Term(NamedTuple):
    p: float
    q: float
    ratio: float
    factors: list[int]


def natural_parts(spectrum: Spectrum, nodes: Floats) -> Parts:
    """The pairs of leaves of two trees. Where the terms at the top share most of what is below, one part."""
    shape, root = spectrum.shape, len(spectrum.p) - 1
    if root < 0:
        return _parts(spectrum, nodes, 0, 0)
    # The root's term has masses 1, so it is the same as its factor if it has only one.
    factors = shape.factor[shape.factor_start[root] :]
    tree_like = len(factors) == 1 and nodes[-1, SIZE] < 4 * len(spectrum.p) and spectrum.curve.max() < 0
    if not tree_like:
        return _parts(spectrum, nodes, root, root + 1)
    return _parts(spectrum, nodes, int(shape.start[factors[0]]), int(shape.start[factors[0] + 1]))


def balanced_parts(parts: Parts) -> Parts:
    """For enumeration: open each factor that holds so many of its part's atoms that two halves cannot balance."""
    spectrum, atoms = parts.spectrum, parts.nodes[:, ATOMS]
    heap: list[tuple[float, int, _Term]] = []
    settled: list[_Term] = []
    fresh = [_read(spectrum, term) for term in parts.term.tolist()]
    for _ in range(MOST_OPENINGS):
        for term in fresh:
            counts = atoms[term.factors].tolist()
            largest = max(counts, default=1)
            if largest > FEW_ATOMS and largest**2 > 16 * prod(counts):
                heappush(heap, (-largest, len(heap) + len(settled), term))
            else:
                settled.append(term)
        fresh = _opened(spectrum, heappop(heap)[2], atoms) if heap else []
        if not fresh or len(heap) + len(settled) > 10 * MOST_OPENINGS:
            break
    terms = settled + fresh + [term for _, _, term in heap]
    return _parts(_extended(spectrum, terms), parts.nodes, len(spectrum.p), len(spectrum.p) + len(terms))


def _parts(spectrum: Spectrum, nodes: Floats, first: int, last: int) -> Parts:
    outline = Outline(*(column[: last - first] for column in last_terms_outline(spectrum, nodes, first)))
    terms, size = np.arange(first, last), np.minimum(outline.size, len(spectrum.p))
    return Parts(spectrum, nodes, terms, outline, size, list_sizes(spectrum, nodes, terms))


def _read(spectrum: Spectrum, term: int) -> _Term:
    factors = spectrum.shape.factor[spectrum.shape.factor_start[term] : spectrum.shape.factor_start[term + 1]]
    return _Term(spectrum.p[term], spectrum.q[term], spectrum.low[term], factors.tolist())


def _opened(spectrum: Spectrum, term: _Term, atoms: Floats) -> list[_Term]:
    node = max(term.factors, key=lambda factor: atoms[factor])
    others = [factor for factor in term.factors if factor != node]
    inner = (_read(spectrum, below) for below in range(*spectrum.shape.start[node : node + 2]))
    return [_Term(term.p * p, term.q * q, term.ratio + ratio, others + factors) for p, q, ratio, factors in inner]


def _extended(spectrum: Spectrum, terms: list[_Term]) -> Spectrum:
    """The spectrum with these terms behind its own. They belong to no node."""
    p, q, ratio, factors = zip(*terms, strict=True)
    shape = spectrum.shape
    ends = shape.factor_start[-1] + np.cumsum([len(each) for each in factors])
    flat = np.array([factor for each in factors for factor in each], np.int32)
    low = np.append(spectrum.low, ratio)
    return Spectrum(
        Shape(shape.start, np.append(shape.factor_start, ends.astype(np.int32)), np.append(shape.factor, flat)),
        np.append(spectrum.p, p),
        np.append(spectrum.q, q),
        low,
        low,
        np.full(len(low), -1, np.int32),
    )
