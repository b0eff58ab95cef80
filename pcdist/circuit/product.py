"""The product of two circuits, which is their pairing with the densities of each pair of pieces multiplied."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pcdist.bridge.coerce import CircuitLike, as_circuit
from pcdist.circuit.align import align
from pcdist.circuit.builder import CircuitBuilder
from pcdist.circuit.circuit import Circuit, Floats
from pcdist.circuit.compact import compact
from pcdist.circuit.gaussian import LOG_ROOT_TWO_PI
from pcdist.circuit.leaves import LEFT_CLOSED, RIGHT_CLOSED, Interval, Point
from pcdist.circuit.pairing.pairs import Pairing, pair
from pcdist.circuit.pairing.stretches import log_extents, log_heights
from pcdist.circuit.pairing.totals import log_totals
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
    p, q = align(compact(as_circuit(p)), compact(as_circuit(q)))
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
    return Product(_built(p, pairing, logs, totals, _intervals(pairing, location, scale)), float(totals[-1]))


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
    apart = (pieces.location[right] - pieces.location[left]) / spread
    location[both] = pieces.location[left] + apart * pieces.scale[left] * (pieces.scale[left] / spread)
    scale[both] = pieces.scale[left] * (pieces.scale[right] / spread)
    wide = lower < upper
    heights = log_heights(pieces, pairing.p_piece[wide]) + log_heights(pieces, pairing.q_piece[wide])
    logs[wide] = heights + log_extents(location[wide], scale[wide], lower[wide], upper[wide])
    logs[both] -= apart**2 / 2 + np.log(spread) + LOG_ROOT_TWO_PI
    return logs, location, scale


def _intervals(pairing: Pairing, location: Floats, scale: Floats) -> list[Interval]:
    """Each term's stretch. An end is open if it is an open end of either piece."""
    pieces, (lower, upper) = pairing.pieces, pairing.ends()
    closed = np.full(len(lower), LEFT_CLOSED | RIGHT_CLOSED)
    for side in (pairing.p_piece, pairing.q_piece):
        inside = LEFT_CLOSED * (pieces.lower[side] < lower) + RIGHT_CLOSED * (pieces.upper[side] > upper)
        closed &= pieces.closed[side] | inside
    columns = (lower, upper, np.ones(len(lower)), location, scale, closed)
    return list(map(Interval._make, zip(*(column.tolist() for column in columns), strict=True)))


def _built(p: Circuit, pairing: Pairing, logs: Floats, totals: Floats, stretches: list[Interval]) -> Circuit:
    """Every node is scaled to mass 1, and its parents' weights make up for that."""
    builder = CircuitBuilder(p.variables)
    start, ends, factor = (column.tolist() for column in pairing.shape)
    own, total = logs.tolist(), totals.tolist()
    built: list[int] = []
    for node, ((first, last), variable) in enumerate(zip(pairwise(start), pairing.variable.tolist(), strict=True)):
        factors = [factor[ends[term] : ends[term + 1]] for term in range(first, last)]
        shares = [
            log + sum(total[below] for below in each) - total[node]
            for log, each in zip(own[first:last], factors, strict=True)
        ]
        if variable < 0:
            products = [builder.product([built[below] for below in each]) for each in factors]
            built.append(builder.log_sum(products, shares))
            continue
        pieces = [
            each._replace(mass=math.exp(share)) for each, share in zip(stretches[first:last], shares, strict=True)
        ]
        points = [Point(piece.lower, piece.mass) for piece in pieces if piece.lower == piece.upper]
        built.append(builder.leaf(p.variables[variable].name, points, pieces[len(points) :]))
    return compact(builder.build(built[-1]))
