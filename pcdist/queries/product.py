"""The product of two circuits, which is their pairing with the densities of each pair of pieces multiplied."""

import math
from typing import NamedTuple

import numpy as np
from scipy.sparse import csgraph, csr_array

from pcdist.bridge.coerce import CircuitLike, as_circuit
from pcdist.circuit.align import align
from pcdist.circuit.circuit import LEAF, PRODUCT, SUM, Circuit, Floats, Graph, Integers, Intervals, Points
from pcdist.circuit.compact import compact
from pcdist.circuit.gaussian import LOG_ROOT_TWO_PI, log_extents, standardised
from pcdist.circuit.leaves import LEFT_CLOSED, RIGHT_CLOSED
from pcdist.circuit.multivariate import refuse_multivariate
from pcdist.circuit.networks.common_order import in_common_order
from pcdist.circuit.pairing.pairs import Pairing, pair
from pcdist.circuit.pairing.stretches import log_heights
from pcdist.circuit.pairing.totals import log_totals
from pcdist.circuit.spans import entries, owners, starts
from pcdist.errors import InvalidQuery, Unsupported

LARGEST_PRODUCT = 2**22
"""Terms of the pairing, each of which becomes a node or a piece of a leaf."""


class Product(NamedTuple):
    """p(x) × q(x) = circuit(x) × exp(log_constant)."""

    circuit: Circuit
    log_constant: float

    @property
    def constant(self) -> float:
        """The integral of p × q."""
        with np.errstate(over="ignore"):
            return float(np.exp(self.log_constant))


def product(p: CircuitLike, q: CircuitLike) -> Product:
    """`circuit, log_constant = pcdist.product(p, q)`. A point mass meets only a point mass at the same place."""
    p, q = align(*map(compact, in_common_order(as_circuit(p), as_circuit(q))))
    refuse_multivariate("`product`", p, q)
    pairing = pair(p, q, LARGEST_PRODUCT)
    if pairing is None:
        raise Unsupported(
            f"The product would have more than {LARGEST_PRODUCT:,} terms. It stays small if the circuits are "
            "compatible: structured-decomposable on one vtree. Learn one on the other's vtree."
        )
    if not len(pairing.p_piece):
        raise InvalidQuery("The supports of the circuits do not meet, so their product is 0 everywhere.")
    logs, location, scale = _multiplied(pairing)
    totals = log_totals(pairing.shape, logs)
    return Product(compact(_built(p, pairing, _shares(pairing, logs, totals), location, scale)), float(totals[-1]))


def log_inner_product(pairing: Pairing) -> float:
    """The log of the integral of p × q."""
    return float(log_totals(pairing.shape, _multiplied(pairing)[0])[-1])


def _multiplied(pairing: Pairing) -> tuple[Floats, Floats, Floats]:
    """For each term: the log mass of its two pieces' product, and a Gaussian product's location and scale."""
    pieces, (lower, upper) = pairing.pieces, pairing.ends()
    logs = np.log(pieces.mass[pairing.p_piece]) + np.log(pieces.mass[pairing.q_piece])
    location, scale = (
        column[pairing.p_piece] + column[pairing.q_piece] for column in (pieces.location, pieces.scale)
    )
    both = (pieces.scale[pairing.p_piece] > 0) & (pieces.scale[pairing.q_piece] > 0)
    left, right = pairing.p_piece[both], pairing.q_piece[both]
    spread = np.hypot(pieces.scale[left], pieces.scale[right])
    distance = pieces.location[right] - pieces.location[left]
    location[both] = pieces.location[left] + distance * (pieces.scale[left] / spread) ** 2
    scale[both] = pieces.scale[left] * (pieces.scale[right] / spread)
    wide = lower < upper
    heights = log_heights(pieces, pairing.p_piece[wide]) + log_heights(pieces, pairing.q_piece[wide])
    logs[wide] = heights + log_extents(location[wide], scale[wide], lower[wide], upper[wide])
    logs[both] -= standardised(distance, spread) ** 2 / 2 + np.log(spread) + LOG_ROOT_TWO_PI
    return logs, location, scale


def _shares(pairing: Pairing, logs: Floats, totals: Floats) -> Floats:
    """Each term's part of its node's mass. One that underflows stays positive, which keeps the support."""
    start, factor_start, factor = (column.astype(np.int64) for column in pairing.shape)
    whole: Floats = logs + np.bincount(owners(factor_start), totals[factor], len(logs))
    return np.maximum(np.exp(whole - totals[owners(start)]), math.ulp(0.0))


def _reached(pairing: Pairing) -> Integers:
    start, factor_start, factor = pairing.shape
    nodes = len(start) - 1
    links = csr_array((np.ones(len(factor)), factor, factor_start[start]), shape=(nodes, nodes))
    return np.sort(csgraph.breadth_first_order(links, nodes - 1, return_predecessors=False))


def _built(p: Circuit, pairing: Pairing, shares: Floats, location: Floats, scale: Floats) -> Circuit:
    """A pair of leaves becomes a leaf. Any other node becomes a sum, right after a product for each term."""
    start, factor_start, factor = (column.astype(np.int64) for column in pairing.shape)
    nodes = _reached(pairing)
    terms, place = entries(start, nodes)
    inner = pairing.variable[nodes][place] < 0
    number = np.zeros(len(start) - 1, np.int64)
    number[nodes] = np.arange(len(nodes)) + np.bincount(place[inner], minlength=len(nodes)).cumsum()
    products, holder, count = place[inner] + np.arange(inner.sum()), number[nodes][place], number[-1] + 1

    kind, variable = np.full(count, PRODUCT), np.full(count, -1)
    variable[number[nodes]] = pairing.variable[nodes]
    kind[number[nodes]] = np.where(pairing.variable[nodes] < 0, SUM, LEAF)
    factors, term = entries(factor_start, terms[inner])
    owner = np.concatenate([products[term], holder[inner]])
    child = np.concatenate([number[factor[factors]], products])
    weight = np.concatenate([np.ones(len(factors)), shares[terms[inner]]])
    order = np.argsort(owner, kind="stable")
    graph = Graph(kind, variable, starts(owner, count), child[order], weight[order])

    lower, upper = pairing.ends()
    point, wide = (~inner & test(lower, upper)[terms] for test in (np.equal, np.less))
    columns: tuple[np.ndarray, ...] = (lower, upper, shares, location, scale, _closed(pairing, lower, upper))
    points = Points(starts(holder[point], count), lower[terms[point]], shares[terms[point]])
    intervals = Intervals(starts(holder[wide], count), *(column[terms[wide]] for column in columns))
    return Circuit(p.variables, graph, points, intervals)


def _closed(pairing: Pairing, lower: Floats, upper: Floats) -> Integers:
    """An end of a term's stretch is open if it is an open end of either piece."""
    pieces, closed = pairing.pieces, np.full(len(lower), LEFT_CLOSED | RIGHT_CLOSED)
    for side in (pairing.p_piece, pairing.q_piece):
        inside = LEFT_CLOSED * (pieces.lower[side] < lower) + RIGHT_CLOSED * (pieces.upper[side] > upper)
        closed &= pieces.closed[side] | inside
    return closed
