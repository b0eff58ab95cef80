"""Independent draws from a circuit."""

import math
from typing import Any, NamedTuple

import numpy as np

from pcdist.circuit.box_tree import Records
from pcdist.circuit.circuit import SUM, Circuit, Floats, Integers, derived
from pcdist.circuit.layout import layout, records
from pcdist.circuit.leaves import LEFT_CLOSED
from pcdist.circuit.multivariate import normals
from pcdist.circuit.spans import owners
from pcdist.runtime.kernel import inner_kernel
from pcdist.runtime.lanes import wide_product

EDGE_VISITS_PER_CALL = 50_000_000
"""Keeps a kernel call under a second, so that an interrupt is heard."""
BLOCK_ROWS = 16
"""These are drawn side by side, so that the processor need not wait for one choice to make the next."""

_STRIDE = np.uint64(0xA0761D6478BD642F)
_ONE, _BLOCK = np.uint64(1), np.uint64(BLOCK_ROWS)


class _SamplingPlan(NamedTuple):
    nodes: Records
    """Those of the layout. A sum has a `count` of edges, and a multivariate Gaussian its place in `numbers`."""
    child: Records
    edge_aliases: Records
    leaves: Records
    """For each entry of `child` that is a leaf: its variable, and its span of `pieces`."""
    piece_aliases: Records
    """The choices are pieces or, for a leaf that is `pointed`, the values themselves."""
    pieces: Records
    """Points and intervals together. A draw is kept between `least` and `most`, which are inside the piece."""
    numbers: Floats
    """Of each multivariate Gaussian, for each variable: its index, its mean and its row of the Cholesky factor."""


def sample_rows(circuit: Circuit, count: int, generator: np.random.Generator) -> Floats:
    """float64[count, variables], in the circuit's order. A label stands as its index."""
    plan, variables = _plan(circuit), len(circuit.variables)
    rows, state = np.empty((count, variables)), generator.bit_generator.random_raw(2)
    waves, draws = np.empty((2, BLOCK_ROWS * variables), np.uint64), np.empty(variables)
    step = 1 + EDGE_VISITS_PER_CALL // len(plan.child)
    for first in range(0, count, step):
        _sample(plan, state, waves, draws, rows[first : first + step])
    return rows


@derived
def _plan(circuit: Circuit) -> _SamplingPlan:
    shapes, child = layout(circuit)
    graph, points, intervals = circuit.graph, circuit.points, circuit.intervals
    owner = np.concatenate([owners(points.start), owners(intervals.start)])
    order, start = np.argsort(owner, kind="stable"), points.start + intervals.start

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
    pointed, (first_number, numbers) = np.diff(intervals.start) == 0, _normal_tables(circuit)
    nodes = records(
        count=(np.diff(graph.start) * (graph.kind == SUM)).astype(np.uint64),
        numbers=first_number,
        **{name: shapes[name].astype(np.uint64) for name in ("first", "middle", "last")},
    )
    leaves = records(
        variable=graph.variable[child].astype(np.uint32),
        pointed=pointed[child].astype(np.uint32),
        first=start[child].astype(np.uint64),
        count=np.diff(start)[child].astype(np.uint64),
    )
    edge_aliases = _aliases(graph.start, graph.weight, graph.child.astype(np.uint64))
    outcomes = np.where(pointed[owner[order]], pieces["lower"], np.arange(len(pieces)))
    piece_aliases = _aliases(start, column(points.mass, intervals.mass), outcomes)
    return _SamplingPlan(nodes, child.astype(np.uint64), edge_aliases, leaves, piece_aliases, pieces, numbers)


def _normal_tables(circuit: Circuit) -> tuple[Integers, Floats]:
    tables = [
        np.column_stack([normal.variables, normal.mean, np.linalg.cholesky(normal.covariance)]).ravel()
        for normal in normals(circuit).values()
    ]
    first = np.full(circuit.nodes, -1)
    first[list(normals(circuit))] = np.cumsum([0, *map(len, tables)])[:-1]
    return first, np.concatenate([[], *tables])


def _aliases(start: Integers, masses: Floats, outcomes: Records) -> Records:
    """Walker's tables for each span: pick a slot evenly, then its first choice with chance `keep`."""
    slots = np.empty(len(masses), [("keep", "f8"), ("choices", "u8", 2)])
    slots["keep"], slots["choices"] = masses * np.diff(start)[owners(start)], np.arange(len(masses))[:, np.newaxis]
    _pair_slots(start.copy(), slots, np.empty(len(masses), np.int64))
    chosen = np.empty(len(masses), [("keep", "u8"), ("choices", outcomes.dtype, 2)])
    chosen["keep"], chosen["choices"] = (
        np.clip(slots["keep"], 0, 1 - 2.0**-53) * 2.0**64,
        outcomes[slots["choices"]],
    )
    return chosen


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
def _sample(plan: _SamplingPlan, state: Records, waves: Records, draws: Floats, rows: Floats) -> None:
    """From the root, follow one child of each sum and all children of each product.

    A wave holds nodes, each with its row in the block. Its choices are all made before any is used, so that they
    overlap in the processor. They have a stream of their own, `state[1]`.
    """
    counter, wave, following = state[1], waves[0], waves[1]
    for block in range(0, len(rows), BLOCK_ROWS):
        size = np.uint64(min(BLOCK_ROWS, len(rows) - block))
        for lane in range(size):
            wave[lane] = (len(plan.nodes) - 1) * BLOCK_ROWS + lane
        while size:
            for at in range(size):
                node, lane = wave[at] // _BLOCK, wave[at] % _BLOCK
                while plan.nodes[node]["count"]:
                    counter += _STRIDE
                    node = _choose(
                        plan.edge_aliases, plan.nodes[node]["first"], plan.nodes[node]["count"], counter
                    )
                wave[at] = node * _BLOCK + lane
            added = np.uint64(0)
            for at in range(size):
                shape, lane = plan.nodes[wave[at] // _BLOCK], wave[at] % _BLOCK
                edge, middle, last, row = (
                    shape["first"],
                    shape["middle"],
                    shape["last"],
                    rows[np.uint64(block) + lane],
                )
                if shape["numbers"] >= 0:
                    _correlated(plan.numbers[shape["numbers"] :], state, draws[: middle - edge], row)
                    continue
                while edge < middle:
                    leaf, counter, edge = plan.leaves[edge], counter + _STRIDE, edge + _ONE
                    value = _choose(plan.piece_aliases, leaf["first"], leaf["count"], counter)
                    row[leaf["variable"]] = (
                        value if leaf["pointed"] else _inside(plan.pieces[np.uint64(value)], state)
                    )
                while edge < last:
                    following[added], added, edge = plan.child[edge] * _BLOCK + lane, added + _ONE, edge + _ONE
            wave, following, size = following, wave, added
    state[1] = counter


@inner_kernel
def _mixed(counter: np.uint64) -> np.uint64:
    """The bits of wyrand there. NumPy's generators cost a call through a pointer for each."""
    high, low = wide_product(counter, counter ^ np.uint64(0xE7037ED1A0B428DB))
    return high ^ low


@inner_kernel
def _uniform(state: Records) -> float:
    state[0] += _STRIDE
    return np.int64(_mixed(state[0]) >> np.uint64(11)) * 2.0**-53


@inner_kernel
def _choose(slots: Records, first: np.uint64, count: np.uint64, counter: np.uint64) -> Any:
    """Of random bits times `count`, the 64 low ones pick the choice, and those above them the slot."""
    high, low = wide_product(_mixed(counter), count)
    slot = slots[first + high]
    return slot["choices"][np.uint64(low >= slot["keep"])]


@inner_kernel
def _inside(piece: Records, state: Records) -> float:
    value = float(piece["lower"])
    if piece["scale"]:
        value = _gaussian(piece, state)
    elif value < piece["upper"]:
        value += _uniform(state) * (piece["upper"] - value)
    return min(max(value, float(piece["least"])), float(piece["most"]))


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
