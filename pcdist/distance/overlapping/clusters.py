"""Joins the pairs of two lists of cells into few cells, and loses as little as it can of what tells p from q.

In a context, a cell has a mass a under p and b under q. The aim is a large Σ (a − b)² / (a + b). That is convex in
a cell's masses under the terms, so each cluster has a tangent plane, and a pair joins the cluster whose plane is
highest at it. Alternating the two is Lloyd's algorithm.
"""

import math

import numpy as np

from pcdist.circuit.circuit import Floats
from pcdist.runtime.kernel import inner_kernel
from pcdist.runtime.lanes import LANES, filled, if_less, load, store

TRIALS_PER_CLUSTER = 8
PASSES = 4
PAIRS_PER_BLOCK = 2**17


def clustered(left: Floats, right: Floats, contexts: Floats, p_terms: int, size: int) -> Floats:
    """At most `size` cells. Cells and contexts have a column for each term, and those of p come first."""
    if len(left) * len(right) <= size:
        return (left[:, None] * right).reshape(-1, left.shape[1])
    trials, ones = _trials(left, right, contexts.mean(axis=0), TRIALS_PER_CLUSTER * size), np.ones_like(left[:1])
    cells = trials[:size]
    for _ in range(PASSES):
        cells = _joined(ones, trials, _planes(cells, contexts, p_terms))
    return _joined(left, right, _planes(cells, contexts, p_terms))


def contrast(cells: Floats, context: Floats, p_terms: int) -> float:
    """Σ|a − b|."""
    return np.abs(cells[:, :p_terms] @ context[:p_terms] - cells[:, p_terms:] @ context[p_terms:]).sum()


def total_difference(signed: Floats, right: Floats) -> float:
    """Σ|P − Q| over all pairs, where the left cells hold the terms' weights, and those of q are negative."""
    blocks = np.array_split(signed, 1 + len(signed) * len(right) // PAIRS_PER_BLOCK)
    return float(sum(np.abs(block @ right.T).sum() for block in blocks))


def _trials(left: Floats, right: Floats, reach: Floats, count: int) -> Floats:
    """A weighted sample of the pairs. Light ones are favoured, since they lie far apart."""
    roots = np.sqrt(np.einsum("it,jt->ij", left * reach, right)).ravel() + 1e-100
    priority = roots / (1 - np.random.default_rng(0).random(len(roots)))
    chosen = np.argpartition(-priority, count)[:count] if count < len(roots) else np.arange(len(roots))
    chosen = chosen[np.argsort(-priority[chosen])]
    boost = np.maximum(priority[chosen[-1]] / roots[chosen], 1) if count < len(roots) else np.ones(len(roots))
    return left[chosen // len(right)] * right[chosen % len(right)] * boost[:, None]


def _planes(cells: Floats, contexts: Floats, p_terms: int) -> Floats:
    p, q = contexts[:, :p_terms], contexts[:, p_terms:]
    a, b = cells[:, :p_terms] @ p.T, cells[:, p_terms:] @ q.T
    ratio = (a - b) / (a + b + 1e-300)
    return np.hstack([(ratio * (2 - ratio)) @ p, (ratio * (-2 - ratio)) @ q])


def _joined(left: Floats, right: Floats, planes: Floats) -> Floats:
    left, right = sorted((left, right), key=len)
    padded = np.pad(right, [(0, -len(right) % LANES), (0, 0)])
    blocks = padded.reshape(-1, LANES, right.shape[1]).transpose(0, 2, 1).copy()
    cells = np.zeros(planes.shape)
    _join(left.copy(), blocks, planes, np.empty((right.shape[1] + 1, LANES)), cells)
    return cells[cells.any(axis=1)]


@inner_kernel
def _join(left: Floats, blocks: Floats, planes: Floats, pairs: Floats, cells: Floats) -> None:
    """Add each pair to the cell of its highest plane. A block has some of the right cells, one in each lane."""
    terms = left.shape[1]
    for cell in left:
        for block in blocks:
            for term in range(terms):
                store(pairs, term, cell[term] * load(block, term))
            highest, best = filled(-math.inf), filled(0.0)
            for number in range(len(planes)):
                height = filled(0.0)
                for term in range(terms):
                    height += planes[number, term] * load(pairs, term)
                best = if_less(highest, height, float(number), best)
                highest = if_less(highest, height, height, highest)
            store(pairs, terms, best)
            for lane in range(LANES):
                for term in range(terms):
                    cells[np.uint64(pairs[terms, lane]), term] += pairs[term, lane]
