"""The Circuit: data only. Algorithms are functions over its arrays."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, wraps
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from pcdist.circuit.leaves import Interval, Leaf, Point
from pcdist.circuit.variables import Variable

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Derived = TypeVar("Derived")

LEAF, SUM, PRODUCT = 0, 1, 2


class Graph(NamedTuple):
    """Nodes, children first and the root last. Node n has the edges `start[n]:start[n + 1]`."""

    kind: Integers
    variable: Integers
    """For each node: a leaf's index into the circuit's variables, otherwise -1."""
    start: Integers
    child: Integers
    weight: Floats
    """For each edge: positive. Those of a sum add up to 1, and those of a product are 1."""


class Points(NamedTuple):
    """Node n has the point masses `start[n]:start[n + 1]`, sorted by value."""

    start: Integers
    value: Floats
    mass: Floats


class Intervals(NamedTuple):
    """Node n has the intervals `start[n]:start[n + 1]`, sorted and disjoint. Fields are those of `Interval`."""

    start: Integers
    lower: Floats
    upper: Floats
    mass: Floats
    location: Floats
    scale: Floats
    closed: Integers


@dataclass(frozen=True, eq=False, repr=False)
class Circuit:
    """A smooth, decomposable circuit in which every node is a distribution of mass 1. It never changes.

    Get one from `pcdist.load`, a learner or a `CircuitBuilder`. The constructor trusts its arguments: the
    variables are in `name_order`, each has a leaf, and every node is reached from the root.
    """

    variables: tuple[Variable, ...]
    graph: Graph
    points: Points
    intervals: Intervals
    warnings: tuple[str, ...] = ()
    covariances: dict[int, Floats] = field(default_factory=dict)
    """By node, of the products that are multivariate Gaussian leaves: see `multivariate.py`."""
    _derived: dict[object, Any] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        for array in self.arrays().values():
            array.setflags(write=False)

    def __repr__(self) -> str:
        return f"<Circuit of {self.nodes} nodes over {len(self.variables)} variables>"

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_derived": {}}

    @property
    def nodes(self) -> int:
        return len(self.graph.kind)

    @property
    def edges(self) -> int:
        return len(self.graph.child)

    @property
    def root(self) -> int:
        return self.nodes - 1

    @cached_property
    def variable_index(self) -> dict[str, int]:
        return {variable.name: index for index, variable in enumerate(self.variables)}

    @cached_property
    def id(self) -> str:
        """A hash of the content, whatever file it came from."""
        variables = [[each.name, each.kind, each.labels, each.hashed] for each in self.variables]
        digest = hashlib.sha256(json.dumps(variables).encode())
        for name, array in self.arrays().items():
            digest.update(f"{name}:{len(array)}".encode())
            digest.update(array.astype(array.dtype.newbyteorder("<"), copy=False).tobytes())
        return digest.hexdigest()[:32]

    def arrays(self) -> dict[str, NDArray[Any]]:
        """Every array, under a name such as "graph.child"."""
        tables: dict[str, Any] = {"graph": self.graph, "points": self.points, "intervals": self.intervals}
        return {
            f"{table_name}.{name}": array
            for table_name, table in tables.items()
            for name, array in table._asdict().items()
        } | {f"covariances.{node}": matrix for node, matrix in sorted(self.covariances.items())}

    def children(self, node: int) -> list[int]:
        return self.graph.child[self.graph.start[node] : self.graph.start[node + 1]].tolist()

    def weights(self, node: int) -> list[float]:
        return self.graph.weight[self.graph.start[node] : self.graph.start[node + 1]].tolist()

    def leaf(self, node: int) -> Leaf:
        points, intervals = _pieces(self)
        return Leaf(
            points[self.points.start[node] : self.points.start[node + 1]],
            intervals[self.intervals.start[node] : self.intervals.start[node + 1]],
        )


def point_variables(circuit: Circuit) -> Integers:
    """For each of `circuit.points`, the number of its variable."""
    return np.repeat(circuit.graph.variable, np.diff(circuit.points.start))


def derived(function: Callable[[Circuit], Derived]) -> Callable[[Circuit], Derived]:
    """Compute a function of a circuit once, and keep the answer as long as the circuit lives."""

    @wraps(function)
    def remembered(circuit: Circuit) -> Derived:
        if function not in circuit._derived:
            circuit._derived[function] = function(circuit)
        return circuit._derived[function]

    return remembered


@derived
def _pieces(circuit: Circuit) -> tuple[list[Point], list[Interval]]:
    points = zip(*(column.tolist() for column in circuit.points[1:]), strict=True)
    intervals = zip(*(column.tolist() for column in circuit.intervals[1:]), strict=True)
    return list(map(Point._make, points)), list(map(Interval._make, intervals))


def circuit_state(circuit: Circuit) -> dict[str, Any]:
    return {
        "variables": [[variable.name, variable.kind, list(variable.labels)] for variable in circuit.variables],
        "arrays": [list(table) for table in (circuit.graph, circuit.points, circuit.intervals)],
        "covariances": list(circuit.covariances.items()),
    }


def restored_circuit(state: dict[str, Any]) -> Circuit:
    graph, points, intervals = state["arrays"]
    variables = tuple(Variable(name, kind, tuple(labels)) for name, kind, labels in state["variables"])
    covariances = dict(state.get("covariances", ()))
    return Circuit(variables, Graph(*graph), Points(*points), Intervals(*intervals), covariances=covariances)
