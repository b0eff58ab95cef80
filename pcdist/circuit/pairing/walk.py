"""The depth-first walk over states, with its own stack.

Opening a state replaces its sums by one child each, in every way. Each way is a term, which falls apart into
smaller states. A term is dropped at its first state whose supports do not meet, and the rest are not visited.
"""

from typing import NamedTuple

import numpy as np

from pcdist.circuit.circuit import LEAF, PRODUCT, SUM, Integers
from pcdist.circuit.pairing.joint import Joint
from pcdist.circuit.pairing.states import (
    DISJOINT,
    STATES,
    TERMS,
    UNKNOWN,
    WORK,
    Tables,
    add_term,
    close_node,
    find_state,
    has_room,
)
from pcdist.runtime.kernel import inlined, inner_kernel, int64

COMPLETE, OUT_OF_ROOM, CHILDREN_MEET, PAUSED = range(4)
WORK_PER_CALL = 2**21
"""Some tens of milliseconds, after which the walk can pause."""

# The columns of a frame: its state, the two nodes that it opens (or -1), the next way to do so, the end of the
# ways, whether they are shortlisted, and in `pending` its first term, its last term and the next state to check.
STATE, LEFT, RIGHT, WAY, LAST_WAY, LISTED, BASE, TERM, CURSOR = range(9)
HEADER = 3
"""A pending term is its edge in p, its edge in q, the number of its states, and then those."""


class WalkScratch(NamedTuple):
    frames: Integers
    pending: Integers
    members: Integers
    """The nodes of the term that is being taken apart."""
    group: Integers
    by_scope: Integers
    paused: Integers
    """The depth, and the top of `pending`."""


def empty_scratch(joint: Joint, capacity: int, margin: int) -> WalkScratch:
    nodes = len(joint.kind)
    members, group = np.zeros((2, nodes), np.int64)
    frames = np.zeros((nodes + 1, CURSOR + 1), np.int64)
    pending, by_scope = np.empty(capacity + margin, np.int64), np.zeros(len(joint.scope_size), np.int64)
    return WalkScratch(frames, pending, members, group, by_scope, np.zeros(2, np.int64))


@inner_kernel
def walk(joint: Joint, tables: Tables, scratch: WalkScratch, capacity: int, stop_at_overlap: bool) -> int:
    """Fill the tables. With `stop_at_overlap`, q is p, and the walk ends when two children of one sum meet.

    After PAUSED, the next call goes on.
    """
    depth, top, pause_at = scratch.paused[0], scratch.paused[1], tables.used[WORK] + WORK_PER_CALL
    if not tables.used[STATES]:
        tables.key[0], tables.key[1] = joint.first_of_q - 1, len(joint.kind) - 1
        _enter(joint, tables, scratch.frames[0], find_state(joint, tables, top + 2), top)
    while depth >= 0:
        if tables.used[WORK] > pause_at:
            scratch.paused[0], scratch.paused[1] = depth, top
            return PAUSED
        frame = scratch.frames[depth]
        if top >= capacity or not has_room(tables, capacity - (top - frame[BASE])):
            return OUT_OF_ROOM
        if frame[CURSOR] < top:
            state = scratch.pending[frame[CURSOR]]
            if tables.outcome[state] == UNKNOWN:
                depth += 1
                _enter(joint, tables, scratch.frames[depth], state, top)
            elif tables.outcome[state] == DISJOINT:
                top = frame[CURSOR] = frame[TERM]
            else:
                frame[CURSOR] += 1
        elif stop_at_overlap and frame[TERM] < top and _two_children_of_one_sum(joint, scratch, frame):
            return CHILDREN_MEET
        elif frame[WAY] < frame[LAST_WAY]:
            frame[TERM] = top
            top = _open_term(joint, tables, scratch, frame)
            frame[CURSOR] = min(frame[TERM] + HEADER, top)
            frame[WAY] += 1
        else:
            _leave(tables, scratch, frame, top)
            top = frame[BASE]
            depth -= 1
    return COMPLETE


@inner_kernel
def _enter(joint: Joint, tables: Tables, frame: Integers, state: int, top: int) -> None:
    """Open both nodes of a state of two, and otherwise the one over the most variables."""
    first, last = tables.key_start[state], tables.key_start[state + 1]
    left, right = int64(tables.key[first]), int64(tables.key[first + 1])
    if last - first > 2:
        for at in range(first, last):
            if joint.scope_size[joint.scope[tables.key[at]]] > joint.scope_size[joint.scope[left]]:
                left = int64(tables.key[at])
        right = int64(-1)
    frame[STATE], frame[LEFT], frame[RIGHT] = state, left, right
    frame[WAY], frame[LAST_WAY], frame[LISTED] = 0, _ways(joint, left) * _ways(joint, right), 0
    frame[BASE] = frame[TERM] = frame[CURSOR] = top
    for row in range(len(joint.shortlists)):
        if joint.shortlists[row, 0] == left and joint.shortlists[row, 1] == right:
            frame[WAY], frame[LAST_WAY], frame[LISTED] = joint.shortlists[row, 2], joint.shortlists[row, 3], 1


@inlined
def _ways(joint: Joint, node: int) -> int:
    return joint.start[0, node + 1] - joint.start[0, node] if node >= 0 and joint.kind[node] == SUM else 1


@inner_kernel
def _two_children_of_one_sum(joint: Joint, scratch: WalkScratch, frame: Integers) -> bool:
    if frame[RIGHT] != frame[LEFT] + joint.first_of_q or joint.kind[frame[LEFT]] != SUM:
        return False
    p_edge, q_edge = scratch.pending[frame[TERM]], scratch.pending[frame[TERM] + 1]
    return q_edge - p_edge != joint.start[0, joint.first_of_q]


@inlined
def _open_term(joint: Joint, tables: Tables, scratch: WalkScratch, frame: Integers) -> int:
    """Write the frame's next term to `pending`, unless it is plainly empty. Returns the new top."""
    top = frame[TERM]
    left_way, right_way = divmod(frame[WAY], _ways(joint, frame[RIGHT]))
    if frame[LISTED]:
        left_way, right_way = joint.shortlisted[frame[WAY], 0], joint.shortlisted[frame[WAY], 1]
    # The edges above the two roots have weight 1, and so stand for no edge.
    scratch.pending[top] = scratch.pending[top + 1] = len(joint.child) - 1
    size = int64(0)
    for at in range(tables.key_start[frame[STATE]], tables.key_start[frame[STATE] + 1]):
        node = int64(tables.key[at])
        opened = node == frame[LEFT] or node == frame[RIGHT]
        if opened and joint.kind[node] == SUM:
            edge = joint.start[0, node] + (left_way if node == frame[LEFT] else right_way)
            scratch.pending[top + (node >= joint.first_of_q)] = edge
            node = joint.child[edge]
        if opened and joint.kind[node] == PRODUCT:
            for edge in range(joint.start[0, node], joint.start[0, node + 1]):
                scratch.members[size] = joint.child[edge]
                size += 1
        else:
            scratch.members[size] = node
            size += 1
    tables.used[WORK] += size
    if _forced_apart(joint, scratch, size) or not _match_scopes(joint, scratch, size):
        return top
    return _add_states(joint, tables, scratch, size, top)


@inlined
def _forced_apart(joint: Joint, scratch: WalkScratch, size: int) -> bool:
    """Whether one member needs a variable to be 0 and another needs it not to be."""
    for word in range(joint.forced.shape[2]):
        zero = nonzero = np.uint64(0)
        for member in range(size):
            zero |= joint.forced[scratch.members[member], 0, word]
            nonzero |= joint.forced[scratch.members[member], 1, word]
        if zero & nonzero:
            return True
    return False


@inlined
def _match_scopes(joint: Joint, scratch: WalkScratch, size: int) -> bool:
    """Give each member the one with its scope as its group, or -1. False if two such leaves lie apart."""
    for member in range(size):
        node = scratch.members[member]
        other = scratch.by_scope[joint.scope[node]]
        scratch.by_scope[joint.scope[node]] = member
        scratch.group[member] = -1
        if other < member and joint.scope[scratch.members[other]] == joint.scope[node]:
            scratch.group[member], scratch.group[other] = other, member
            if _lie_apart(joint, scratch.members[other], node):
                return False
    return True


@inlined
def _lie_apart(joint: Joint, left: int, right: int) -> bool:
    """A quick look at the ends of two leaves."""
    if joint.kind[left] != LEAF or joint.kind[right] != LEAF:
        return False
    for row in range(1, 3):
        p_first, p_last = joint.start[row, left], joint.start[row, left + 1] - 1
        q_first, q_last = joint.start[row, right], joint.start[row, right + 1] - 1
        both = p_first <= p_last and q_first <= q_last
        if both and joint.lower[p_first] <= joint.upper[q_last] and joint.lower[q_first] <= joint.upper[p_last]:
            return False
    return True


@inlined
def _add_states(joint: Joint, tables: Tables, scratch: WalkScratch, size: int, top: int) -> int:
    """One state for each group of members that share variables. Returns the new top."""
    end = top + HEADER
    for member in range(size):
        partner = scratch.group[member]
        if partner == size or 0 <= partner < member:
            continue
        first = int64(tables.key_start[tables.used[STATES]])
        tables.key[first], tables.key[first + 1] = scratch.members[member], scratch.members[partner]
        nodes = 2 if partner >= 0 else _gather_entangled(joint, tables, scratch, size, member)
        scratch.pending[end] = find_state(joint, tables, int64(nodes))
        if tables.outcome[scratch.pending[end]] == DISJOINT:
            return top
        end += 1
    scratch.pending[top + 2] = end - top - HEADER
    return end


@inner_kernel
def _gather_entangled(joint: Joint, tables: Tables, scratch: WalkScratch, size: int, seed: int) -> int:
    """Write as a key all unmatched members that shared variables link to `seed`, and mark them as taken."""
    key = tables.key[tables.key_start[tables.used[STATES]] :]
    scratch.group[seed] = size
    visited, found = 0, 1
    while visited < found:
        bits = joint.scope_bits[joint.scope[key[visited]]]
        for member in range(seed, size):
            other = joint.scope_bits[joint.scope[scratch.members[member]]]
            for word in range(len(bits) if scratch.group[member] < 0 else 0):
                if bits[word] & other[word]:
                    scratch.group[member] = size
                    key[found] = scratch.members[member]
                    found += 1
                    break
        visited += 1
    tables.used[WORK] += found * size
    for end in range(1, found):
        while end and key[end - 1] > key[end]:
            key[end - 1], key[end] = key[end], key[end - 1]
            end -= 1
    return found


@inlined
def _leave(tables: Tables, scratch: WalkScratch, frame: Integers, top: int) -> None:
    """Move the frame's pending terms to the tables."""
    at = frame[BASE]
    while at < top:
        add_term(tables, scratch.pending[at], scratch.pending[at + 1])
        terms, end = tables.used[TERMS], at + HEADER + scratch.pending[at + 2]
        for place in range(at + HEADER, end):
            tables.factor[tables.factor_start[terms]] = tables.outcome[scratch.pending[place]]
            tables.factor_start[terms] += 1
        at = end
    close_node(tables, frame[STATE], int64(-1))
