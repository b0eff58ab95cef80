"""The pairing of two circuits: one structure behind L1, the divergences, products and determinism."""

from typing import NamedTuple

import numpy as np

from pcdist.circuit.circuit import Circuit, Floats, derived
from pcdist.circuit.compact import compact, merges_overlaps
from pcdist.circuit.multivariate import refuse_multivariate
from pcdist.circuit.pairing.decisions import only_decides
from pcdist.circuit.pairing.joint import Pieces, joint_graph, joint_pieces
from pcdist.circuit.pairing.states import DISJOINT, NODES, TERMS, Indices, Tables, empty_tables
from pcdist.circuit.pairing.walk import CHILDREN_MEET, COMPLETE, OUT_OF_ROOM, PAUSED, empty_scratch, walk
from pcdist.runtime.pausing import Steps, pausable

LARGEST_PAIRING = 2**25
"""Terms. Circuits that split their variables differently can need exponentially many."""
AMPLE_ROOM = 2**22
"""Room to spare saves a second try. Past this, its hash table would take too much memory."""


class Shape(NamedTuple):
    """Nodes, children first and the root last. A node is a union of terms, a term a product of nodes.

    Node n has the terms `start[n]:start[n + 1]`, term t the factors `factor_start[t]:factor_start[t + 1]`.
    The root has one term, or none if the supports do not meet. The root need not reach every node.
    """

    start: Indices
    factor_start: Indices
    factor: Indices


class Pairing(NamedTuple):
    """Each term takes one piece from each circuit: two edges, or in a pair of leaves two points or intervals."""

    shape: Shape
    variable: Indices
    """For each node: the variable of a pair of leaves, otherwise -1."""
    p_piece: Indices
    q_piece: Indices
    pieces: Pieces

    def ends(self) -> tuple[Floats, Floats]:
        """The stretch that each term's two pieces share. It has no width unless they are intervals."""
        lower, upper = self.pieces.lower, self.pieces.upper
        return np.maximum(lower[self.p_piece], lower[self.q_piece]), np.minimum(
            upper[self.p_piece], upper[self.q_piece]
        )


def pair(p: Circuit, q: Circuit, largest: int = LARGEST_PAIRING) -> Pairing | None:
    """Pair two aligned, compact circuits. None if the pairing would have more than about `largest` terms.

    Both circuits are sums of products of pieces. Multiplied out, the pairing lists every product of p with
    every product of q that it meets. If both are deterministic, those are disjoint cells.
    """
    refuse_multivariate("Pairing", p, q)
    return _walk(p, q, largest, stop_at_overlap=False)[1]


def _pairing(tables: Tables, pieces: Pieces) -> Pairing:
    nodes, terms = tables.used[NODES], tables.used[TERMS]
    if tables.outcome[0] == DISJOINT:
        nodes, terms = 1, 0
        tables.start[1], tables.variable[0] = 0, -1
    factors = tables.factor[: tables.factor_start[terms]]
    shape = Shape(tables.start[: nodes + 1], tables.factor_start[: terms + 1], factors)
    return Pairing(shape, tables.variable[:nodes], tables.p_piece[:terms], tables.q_piece[:terms], pieces)


def children_meet(circuit: Circuit) -> bool | None:
    """Whether two children of one sum of a compact circuit share some mass. None if that is too hard to tell."""
    ending, _ = _walk(circuit, circuit, LARGEST_PAIRING, stop_at_overlap=True)
    return None if ending == OUT_OF_ROOM else ending == CHILDREN_MEET


@pausable
def _walk(p: Circuit, q: Circuit, largest: int, *, stop_at_overlap: bool) -> Steps[tuple[int, Pairing | None]]:
    """The size is not known beforehand, so try again with more room until it fits.

    What a pausable function returns is kept while the set-up lasts, so this returns no more than is needed.
    """
    pieces = joint_pieces(p, q)
    joint = joint_graph(p, q, pieces)
    margin = 2 * (len(pieces.mass) + len(joint.kind)) + 16
    capacity = min(min(2 * margin, max(margin // 2, AMPLE_ROOM)) + 64 * len(joint.shortlisted), largest)
    while True:
        tables, scratch = empty_tables(capacity, margin), empty_scratch(joint, capacity, margin)
        while (ending := walk(joint, tables, scratch, capacity, stop_at_overlap)) == PAUSED:
            yield
        if ending != OUT_OF_ROOM or capacity == largest:
            return ending, _pairing(tables, pieces) if ending == COMPLETE and not stop_at_overlap else None
        capacity = min(8 * capacity, largest)


def determinism(circuit: Circuit) -> bool | None:
    """Of any circuit. None if that is too hard to decide."""
    return not merges_overlaps(circuit) and is_deterministic(compact(circuit))


@derived
def is_deterministic(circuit: Circuit) -> bool | None:
    """Of a compact circuit, up to sets without mass, such as the common end of two intervals."""
    if only_decides(circuit):
        return True
    meet = children_meet(circuit)
    return None if meet is None else not meet
