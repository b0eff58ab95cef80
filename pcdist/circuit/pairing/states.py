"""The states of the walk, and what it writes.

A state is a product of some nodes of p beside a product of some nodes of q, over the same variables, which
no split of those variables takes apart on both sides. It becomes one node of the pairing, unless the two
supports do not meet.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcdist.circuit.circuit import LEAF, Integers
from pcdist.circuit.pairing.joint import Joint
from pcdist.runtime.kernel import inlined, int64

Indices = NDArray[np.int32]

UNKNOWN, DISJOINT = -2, -1
STATES, NODES, TERMS, WORK = 0, 1, 2, 3


class Tables(NamedTuple):
    used: Integers
    """How many STATES, NODES and TERMS there are, and how much WORK was done."""
    slots: Indices
    """An open-addressed hash table of state + 1."""
    key_start: Indices
    key: Indices
    """Each state's nodes, sorted, so those of p come first."""
    outcome: Indices
    """Each state's node in the pairing, or UNKNOWN or DISJOINT."""
    variable: Indices
    start: Indices
    p_piece: Indices
    q_piece: Indices
    factor_start: Indices
    factor: Indices


def empty_tables(capacity: int, margin: int) -> Tables:
    """Room for `capacity` of everything, and for one step more. Untouched pages cost no memory."""
    columns = [np.empty(capacity + margin, np.int32) for _ in Tables._fields[2:]]
    for column in columns:
        column[0] = 0
    return Tables(np.zeros(4, np.int64), np.zeros(capacity // 2 + margin // 4, np.int32), *columns)


@inlined
def has_room(tables: Tables, capacity: int) -> bool:
    states, terms = tables.used[STATES], tables.used[TERMS]
    largest = max(4 * states, tables.key_start[states], terms, tables.factor_start[terms])
    return max(largest, tables.used[WORK] // 32) < capacity


@inlined
def add_term(tables: Tables, p_piece: int, q_piece: int) -> None:
    """A term without factors, so far."""
    term = tables.used[TERMS]
    tables.p_piece[term] = p_piece
    tables.q_piece[term] = q_piece
    tables.factor_start[term + 1] = tables.factor_start[term]
    tables.used[TERMS] += 1


@inlined
def close_node(tables: Tables, state: int, variable: int) -> None:
    """The terms since the last node become this state's node."""
    node = tables.used[NODES]
    if tables.used[TERMS] == tables.start[node]:
        tables.outcome[state] = DISJOINT
        return
    tables.outcome[state] = node
    tables.variable[node] = variable
    tables.start[node + 1] = tables.used[TERMS]
    tables.used[NODES] += 1


@inlined
def pair_leaves(joint: Joint, tables: Tables, state: int, left: int, right: int) -> None:
    """One term for each common point, and for each stretch that two intervals share."""
    for row in range(1, 3):
        p_piece, q_piece = joint.start[row, left], joint.start[row, right]
        while p_piece < joint.start[row, left + 1] and q_piece < joint.start[row, right + 1]:
            p_upper, q_upper = joint.upper[p_piece], joint.upper[q_piece]
            lower = max(joint.lower[p_piece], joint.lower[q_piece])
            if lower < min(p_upper, q_upper) or (row == 1 and p_upper == q_upper):
                add_term(tables, p_piece, q_piece)
            p_piece += p_upper <= q_upper
            q_piece += q_upper <= p_upper
            tables.used[WORK] += 1
    close_node(tables, state, joint.variable[left])


@inlined
def find_state(joint: Joint, tables: Tables, size: int) -> int:
    """The state whose `size` nodes were just written behind the last key. Two leaves are paired at once."""
    state = tables.used[STATES]
    first = tables.key_start[state]
    key = tables.key
    digest = np.uint64(0)
    for at in range(first, first + size):
        digest = (digest + np.uint64(key[at])) * np.uint64(0x9E3779B97F4A7C15)
    slot = int64((digest >> np.uint64(32)) * np.uint64(len(tables.slots)) >> np.uint64(32))
    while tables.slots[slot]:
        known = tables.slots[slot] - 1
        other = tables.key_start[known]
        same = tables.key_start[known + 1] - other == size
        for at in range(size):
            same = same and key[other + at] == key[first + at]
        if same:
            return int64(known)
        slot = (slot + 1) % len(tables.slots)
    tables.slots[slot] = state + 1
    tables.key_start[state + 1] = first + size
    tables.outcome[state] = UNKNOWN
    tables.used[STATES] += 1
    if size == 2 and joint.kind[key[first]] == LEAF and joint.kind[key[first + 1]] == LEAF:
        pair_leaves(joint, tables, state, int64(key[first]), int64(key[first + 1]))
    return state
