"""Independent draws from a circuit."""

import math
from typing import NamedTuple

import numpy as np

from pcdist.circuit.box_tree import Records
from pcdist.circuit.circuit import SUM, Circuit, Floats, Integers, derived
from pcdist.circuit.layout import layout, records
from pcdist.circuit.leaves import LEFT_CLOSED
from pcdist.circuit.multivariate import normals
from pcdist.circuit.spans import owners
from pcdist.runtime.kernel import inner_kernel

EDGE_VISITS_PER_CALL = 50_000_000


class _Plan(NamedTuple):
    nodes: Records
    child: Integers
    edge_aliases: Records
    leaves: Records
    """For each entry of `child` that is a leaf: its variable, and its span of `pieces`."""
    piece_aliases: Records
    pieces: Records
    """Points and intervals together. A draw is kept between `least` and `most`, which are inside the piece."""
    first_number: Integers
    """For each node: where a multivariate Gaussian begins in `numbers`, or -1."""
    numbers: Floats
    """Of each such Gaussian, a row for each variable: its index, its mean, and its row of the Cholesky factor."""


def sample_rows(circuit: Circuit, count: int, generator: np.random.Generator) -> Floats:
    """float64[count, variables], in the circuit's order. A label stands as its index."""
    plan = _plan(circuit)
    rows = np.empty((count, len(circuit.variables)))
    state = np.array([generator.bit_generator.random_raw()], np.uint64)
    waiting, draws = np.empty(len(circuit.variables), np.int64), np.empty(len(circuit.variables))
    step = 1 + EDGE_VISITS_PER_CALL // len(plan.child)
    for first in range(0, count, step):
        _sample(plan, state, waiting, draws, rows[first : first + step])
    return rows


@derived
def _plan(circuit: Circuit) -> _Plan:
    nodes, child = layout(circuit)
    points, intervals = circuit.points, circuit.intervals
    order = np.argsort(np.concatenate([owners(points.start), owners(intervals.start)]), kind="stable")
    start = points.start + intervals.start

    def column(of_points: Floats, of_intervals: Floats) -> Floats:
        return np.concatenate([of_points, of_intervals])[order]

    # An end may belong to a neighbour too, so it is drawn only from an interval with no float inside.
    least, most = np.nextafter(intervals.lower, math.inf), np.nextafter(intervals.upper, -math.inf)
    end = np.where(intervals.closed & LEFT_CLOSED, intervals.lower, intervals.upper)
    pieces = records(
        lower=column(points.value, intervals.lower),
        upper=column(points.value, intervals.upper),
        least=column(points.value, np.where(least > most, end, least)),
        most=column(points.value, np.where(least > most, end, most)),
        location=column(points.value, intervals.location),
        scale=column(np.zeros(len(points.value)), intervals.scale),
    )
    leaves = records(
        variable=circuit.graph.variable[child].astype(np.uint64), first=start[child], count=np.diff(start)[child]
    )
    edge_aliases = _aliases(circuit.graph.start, circuit.graph.weight)
    piece_aliases = _aliases(start, column(points.mass, intervals.mass))
    return _Plan(nodes, child, edge_aliases, leaves, piece_aliases, pieces, *_normal_tables(circuit))


def _normal_tables(circuit: Circuit) -> tuple[Integers, Floats]:
    tables = [
        np.column_stack([normal.variables, normal.mean, np.linalg.cholesky(normal.covariance)]).ravel()
        for normal in normals(circuit).values()
    ]
    first = np.full(circuit.nodes, -1)
    first[list(normals(circuit))] = np.cumsum([0, *map(len, tables)])[:-1]
    return first, np.concatenate([[], *tables])


def _aliases(start: Integers, masses: Floats) -> Records:
    """Walker's tables for each span: pick a slot evenly, then its first choice with chance `keep`."""
    slots = np.empty(len(masses), [("keep", "f8"), ("choices", "u8", 2)])
    slots["keep"], slots["choices"] = masses * np.diff(start)[owners(start)], np.arange(len(masses))[:, np.newaxis]
    _pair_slots(start.copy(), slots, np.empty(len(masses), np.int64))
    return slots


@inner_kernel
def _pair_slots(start: Integers, slots: Records, queue: Integers) -> None:
    """Fill each slot under 1 from one over 1. The former wait at the front of `queue`, the latter at its back."""
    for node in range(len(start) - 1):
        small, large = start[node], start[node + 1]
        for slot in range(start[node], start[node + 1]):
            if slots[slot]["keep"] < 1:
                queue[small] = slot
                small += 1
            else:
                large -= 1
                queue[large] = slot
        at = start[node]
        while at < large < start[node + 1]:
            taker, giver = slots[queue[at]], slots[queue[large]]
            taker["choices"][1] = queue[large]
            giver["keep"] -= 1 - taker["keep"]
            large += giver["keep"] < 1
            at += 1


@inner_kernel
def _sample(plan: _Plan, state: Records, waiting: Integers, draws: Floats, rows: Floats) -> None:
    """From the root, follow one child of each sum and all children of each product."""
    for row in range(len(rows)):
        node, top = len(plan.nodes) - 1, 0
        while True:
            shape = plan.nodes[np.uint64(node)]
            if shape["kind"] == SUM:
                node = plan.child[
                    _choose(plan.edge_aliases, shape["first"], shape["last"] - shape["first"], state)
                ]
                continue
            first, at = shape["first"], plan.first_number[np.uint64(node)]
            if at >= 0:
                _correlated(plan.numbers[at:], state, draws[: shape["middle"] - first], rows[row])
                first = shape["middle"]
            for edge in range(first, shape["middle"]):
                leaf = plan.leaves[np.uint64(edge)]
                piece = plan.pieces[_choose(plan.piece_aliases, leaf["first"], leaf["count"], state)]
                value = piece["lower"]
                if piece["scale"]:
                    value = _gaussian(piece, state)
                elif value < piece["upper"]:
                    value += _uniform(state) * (piece["upper"] - value)
                rows[row, leaf["variable"]] = min(max(value, piece["least"]), piece["most"])
            for edge in range(shape["middle"], shape["last"]):
                waiting[top] = plan.child[np.uint64(edge)]
                top += 1
            if not top:
                break
            top -= 1
            node = waiting[top]


@inner_kernel
def _uniform(state: Records) -> float:
    """The next number of SplitMix64, in [0, 1). NumPy's generators cost a call through a pointer for each."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = (state[0] ^ (state[0] >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


@inner_kernel
def _choose(slots: Records, first: int, count: int, state: Records) -> np.uint64:
    scaled = _uniform(state) * count
    whole = int(scaled)
    slot = slots[np.uint64(first + whole)]
    return slot["choices"][np.uint64(scaled - whole >= slot["keep"])]


@inner_kernel
def _correlated(numbers: Floats, state: Records, draws: Floats, row: Floats) -> None:
    for at in range(len(draws)):
        draws[at], own, shift = _standard_normal(state), numbers[at * (len(draws) + 2) :], 0.0
        for column in range(at + 1):
            shift += own[2 + column] * draws[column]
        row[int(own[0])] = own[1] + shift


@inner_kernel
def _standard_normal(state: Records) -> float:
    """The ratio of uniforms, by Kinderman and Monahan, with a quick test that mostly spares the log."""
    while True:
        height = 1 - _uniform(state)
        z = 1.7156 * (_uniform(state) - 0.5) / height
        if z * z <= 5 - 5.1362 * height or z * z <= -4 * math.log(height):
            return z


@inner_kernel
def _gaussian(piece: Records, state: Records) -> float:
    """A truncated Gaussian by rejection, from a proposal that fits the interval however far out it lies."""
    location, scale = piece["location"], piece["scale"]
    lower, upper = (piece["lower"] - location) / scale, (piece["upper"] - location) / scale
    width = (piece["upper"] - piece["lower"]) / scale
    if lower >= 0 or upper <= 0:
        offset = scale * _tail_offset(max(lower, -upper), width, state)
        return piece["lower"] + offset if lower >= 0 else piece["upper"] - offset
    while True:
        if width > 2.5:
            z = _standard_normal(state)
            accepted = lower <= z <= upper
        else:
            z = lower + width * _uniform(state)
            accepted = _uniform(state) < math.exp(-0.5 * z * z)
        if accepted:
            return location + scale * z


@inner_kernel
def _tail_offset(start: float, width: float, state: Records) -> float:
    """Z − start, given 0 ≤ start < Z < start + width. The proposal is exponential, with rate start + shift."""
    shift = 2 / (start + math.sqrt(start * start + 4))
    rate = start + shift
    while True:
        offset = -math.log1p(_uniform(state) * math.expm1(-rate * width)) / rate
        if not _uniform(state) > math.exp(-0.5 * (offset - shift) ** 2):
            return offset
