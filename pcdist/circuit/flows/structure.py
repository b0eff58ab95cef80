"""A discrete circuit taken apart into its wiring and its weights, and mixtures that share one wiring."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pcdist.circuit.circuit import (
    LEAF,
    PRODUCT,
    SUM,
    Circuit,
    Floats,
    Graph,
    Integers,
    Points,
    derived,
    point_variables,
)
from pcdist.circuit.flows.kernels import Wiring
from pcdist.circuit.spans import owners


class Mixture(NamedTuple):
    """Components that differ only in their weights. Any circuit is a mixture of one."""

    structure: Circuit
    weights: Floats
    """Parameters by components. The parameters are those of `wiring(structure)`."""
    shares: Floats


@derived
def wiring(circuit: Circuit) -> Wiring:
    """For a circuit whose leaves have only points."""
    graph, points = circuit.graph, circuit.points
    values, value_number = np.unique(points.value, return_inverse=True)
    owner = point_variables(circuit)
    pairs, indicator = np.unique(owner * len(values) + value_number, return_inverse=True)
    start = graph.start + points.start
    degree = np.diff(start)
    varies = np.repeat((graph.kind != PRODUCT) & (degree > 1), degree)
    return Wiring(
        variable=pairs // len(values),
        value=values[pairs % len(values)],
        is_product=graph.kind == PRODUCT,
        start=start,
        child=_interleaved(circuit, graph.child + len(pairs), indicator),
        parameter=np.where(varies, np.cumsum(varies) - 1, -1),
    )


@derived
def choice_sizes(circuit: Circuit) -> Integers:
    """How many parameters each sum or leaf has that has any. Those of one node are adjacent."""
    wired = wiring(circuit)
    return np.diff(wired.start)[wired.parameter[wired.start[:-1]] >= 0]


def normalised(circuit: Circuit, counts: Floats) -> Floats:
    """Positive counts, parameters by components, scaled to add up to 1 at each node."""
    sizes = choice_sizes(circuit)
    return counts / np.repeat(np.add.reduceat(counts, np.cumsum(sizes) - sizes), sizes, axis=0)


def mixture_nodes(structure: Circuit, components: int) -> int:
    """The size of the circuit that `joined` makes."""
    if components == 1:
        return structure.nodes
    return structure.nodes + (components - 1) * int(np.count_nonzero(~_is_literal(structure))) + 1


def joined(mixture: Mixture) -> Circuit:
    """The mixture as an ordinary circuit, in depth-first order: a sum over copies that share their literals."""
    structure, count = mixture.structure, len(mixture.shares)
    graph, points, wired = structure.graph, structure.points, wiring(structure)
    weights = np.ones((count, len(wired.child)))
    # Long sums must add up to 1 to the last bit, or a reader would scale them, and so change the id.
    weights[:, wired.parameter >= 0] = normalised(structure, mixture.weights.astype(np.longdouble)).T
    on_point = _on_point(structure)
    if count == 1 or not len(mixture.weights):
        return replace(
            structure,
            graph=graph._replace(weight=weights[0, ~on_point]),
            points=points._replace(mass=weights[0, on_point]),
        )
    copied = np.tile(~_is_literal(structure), (count, 1))
    copied[0] = True
    number = np.cumsum(copied).reshape(copied.shape) - 1
    number = np.where(copied, number, number[0])
    source = np.nonzero(copied)[1]
    point_counts = np.diff(points.start)
    kept_points = np.repeat(copied, point_counts, axis=1)
    return Circuit(
        structure.variables,
        Graph(
            kind=np.append(graph.kind[source], SUM),
            variable=np.append(graph.variable[source], -1),
            start=np.cumsum(np.r_[0, np.diff(graph.start)[source], count]),
            child=np.append(number[:, graph.child], number[:, -1]),
            weight=np.append(weights[:, ~on_point], mixture.shares / math.fsum(mixture.shares)),
        ),
        Points(
            np.cumsum(np.r_[0, point_counts[source], 0]),
            np.broadcast_to(points.value, kept_points.shape)[kept_points],
            weights[:, on_point][kept_points],
        ),
        structure.intervals._replace(start=np.zeros(len(source) + 2, np.int64)),
        structure.warnings,
    )


@derived
def separated(circuit: Circuit) -> Mixture:
    """Undo `joined`, from the arrays alone. It also sees through `compact`, which merges the sums at the top."""
    weights = _interleaved(circuit, circuit.graph.weight, circuit.points.mass)
    wired, own = wiring(circuit), ~_is_literal(circuit)
    own[-1] = False
    count = _component_count(circuit, own)
    if count == 1:
        return Mixture(circuit, weights[wired.parameter >= 0, None], np.ones(1))
    top = weights[wired.start[-2] :].reshape(count, -1)
    below = weights[: wired.start[-2]][wired.parameter[: wired.start[-2]] >= 0].reshape(count, -1)
    shares = top.sum(axis=1)
    if top.shape[1] > 1:
        below = np.hstack([below, top / shares[:, None]])
    last = np.flatnonzero(own).reshape(count, -1)[0, -1]
    return Mixture(_first_component(circuit, int(last) + 1, top[0] / shares[0]), below.T, shares)


def _component_count(circuit: Circuit, own: NDArray[np.bool_]) -> int:
    """The most equally wired runs into which the root's edges and the nodes in `own` can be cut."""
    top = np.array(circuit.children(circuit.root), np.int64)
    if circuit.graph.kind[-1] != SUM or not own[top].all():
        return 1
    wired = wiring(circuit)
    indicators, degree, rank = len(wired.variable), np.diff(wired.start), np.cumsum(own) - 1
    # A child's code is its rank among the own nodes, or negative for an indicator or a literal.
    code = np.append(-1 - np.arange(indicators), np.where(own, rank, -1 - wired.child[wired.start[:-1]]))
    children = code[wired.child]
    # The order of a product's children means nothing, and `compact` changes it.
    factors = np.repeat(wired.is_product, degree)
    by_node = owners(wired.start)[factors] * (2 * len(code))
    children[factors] = np.sort(by_node + children[factors]) - by_node
    children = children[np.repeat(own, degree)]
    shape = 2 * degree[own] + wired.is_product[own]
    common = math.gcd(len(top), len(shape), len(children))
    for count in range(common, 1, -1):
        if common % count or not _rows_equal(shape.reshape(count, -1)):
            continue
        shift = np.arange(count)[:, None] * (len(shape) // count)
        runs = children.reshape(count, -1)
        alike = np.where(runs[0] >= 0, runs - shift, runs)
        if _rows_equal(alike) and _rows_equal(rank[top].reshape(count, -1) - shift):
            return count
    return 1


def _first_component(circuit: Circuit, nodes: int, top: Floats) -> Circuit:
    """The first `nodes` nodes, under a sum over the root's first edges if `top` has several weights."""
    graph, points = circuit.graph, circuit.points
    edges, pieces = graph.start[nodes], points.start[nodes]
    first = Graph(
        graph.kind[:nodes],
        graph.variable[:nodes],
        graph.start[: nodes + 1],
        graph.child[:edges],
        graph.weight[:edges],
    )
    point_start = points.start[: nodes + 1]
    if len(top) > 1:
        root: tuple[ArrayLike, ...] = (SUM, -1, edges + len(top), circuit.children(circuit.root)[: len(top)], top)
        first = Graph(*(np.append(array, tail) for array, tail in zip(first, root, strict=True)))
        point_start = np.append(point_start, pieces)
    return Circuit(
        circuit.variables,
        first,
        Points(point_start, points.value[:pieces], points.mass[:pieces]),
        circuit.intervals._replace(start=np.zeros(len(point_start), np.int64)),
    )


def _rows_equal(matrix: Integers) -> bool:
    return bool((matrix == matrix[0]).all())


def _is_literal(circuit: Circuit) -> NDArray[np.bool_]:
    return np.diff(circuit.points.start) == 1


def _on_point(circuit: Circuit) -> NDArray[np.bool_]:
    """For each edge of the wiring: whether it stands for a leaf's point."""
    return np.repeat(circuit.graph.kind == LEAF, np.diff(circuit.graph.start + circuit.points.start))


def _interleaved(circuit: Circuit, for_edges: NDArray[np.generic], for_points: NDArray[np.generic]) -> NDArray:
    on_point = _on_point(circuit)
    merged = np.empty(len(on_point), for_edges.dtype)
    merged[~on_point], merged[on_point] = for_edges, for_points
    return merged
