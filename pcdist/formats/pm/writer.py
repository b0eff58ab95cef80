"""Writes a circuit as probabilistic-model saves one. A leaf of several pieces becomes a sum of leaves."""

import json
import math
from collections.abc import Callable
from typing import Any

from pcdist.circuit.circuit import LEAF, SUM, Circuit
from pcdist.circuit.leaves import LEFT_CLOSED, OPEN, RIGHT_CLOSED, Interval, Leaf
from pcdist.circuit.multivariate import refuse_multivariate
from pcdist.circuit.variables import Label, Variable
from pcdist.errors import Unsupported
from pcdist.formats.pm.hashes import unsalted_hash

Json = dict[str, Any]
_UNITS = "probabilistic_model.probabilistic_circuit.rx.probabilistic_circuit"
_DISTRIBUTIONS = "probabilistic_model.distributions"


def write_pm(circuit: Circuit) -> str:
    """In the dialect of release 7.1, the last whose labels mean the same in every process."""
    return json.dumps(Dialect(None).circuit(circuit))


def write_pm_26(circuit: Circuit) -> str:
    """Later releases find a text label by its hash, so such a file is right only under PYTHONHASHSEED=0."""
    return json.dumps(
        Dialect(lambda label: unsalted_hash(label) if isinstance(label, str) else hash(label)).circuit(circuit)
    )


class Dialect:
    """That of release 7.1, or of later ones, which need each label's hash in the process that loads it."""

    def __init__(self, hash_of: Callable[[Label], int] | None) -> None:
        self._hash_of = hash_of

    def circuit(self, circuit: Circuit) -> Json:
        refuse_multivariate("The format of probabilistic-model", circuit)
        nodes: list[Json] = [{}] * circuit.nodes
        edges: list[tuple[int, int, float | None]] = []
        for node, kind in enumerate(circuit.graph.kind.tolist()):
            if kind == LEAF:
                parts = self._leaves(circuit.variables[circuit.graph.variable[node]], circuit.leaf(node))
                if len(parts) == 1:
                    nodes[node] = parts[0][0]
                    continue
                weighted = [(len(nodes) + at, mass) for at, (_, mass) in enumerate(parts)]
                nodes += [part for part, _ in parts]
            else:
                weighted = list(zip(circuit.children(node), circuit.weights(node), strict=True))
            is_sum = kind in (LEAF, SUM)
            nodes[node] = self._object(f"{_UNITS}.{'SumUnit' if is_sum else 'ProductUnit'}")
            edges += [(node, child, math.log(weight) if is_sum else None) for child, weight in _merged(weighted)]
        node_map = {str(index): node for index, node in enumerate(nodes)}
        return self._object(f"{_UNITS}.ProbabilisticCircuit", index_to_node_map=node_map, edges=edges)

    def variable(self, variable: Variable) -> Json:
        if variable.hashed:
            raise Unsupported(
                f"The labels of {variable.name!r} are unresolved hashes. Load it with `label_hashes`."
            )
        if {-1, -2} <= set(variable.labels):
            raise Unsupported(f"probabilistic-model cannot tell the labels -1 and -2 of {variable.name!r} apart.")
        if self._hash_of:
            _check_hashes(variable, self._hash_of)
        if labels := list(variable.labels):
            elements = [
                self._object("random_events.set.SetElement", value=each, content=labels) for each in labels
            ]
            domain = self._object("random_events.set.Set", simple_sets=elements)
        else:
            reals = self._interval(Interval(-math.inf, math.inf, closed=OPEN))
            domain = self._object("random_events.interval.Interval", simple_sets=[reals])
        return self._object(f"random_events.variable.{variable.kind.title()}", name=variable.name, domain=domain)

    def _leaves(self, variable: Variable, leaf: Leaf) -> list[tuple[Json, float]]:
        """Units of the library, each with its mass."""
        described = self.variable(variable)

        def unit(kind: str, distribution: str, parameters: Json) -> Json:
            content = self._object(
                f"{_DISTRIBUTIONS}.{distribution}Distribution", variable=described, **parameters
            )
            return self._object(f"{_UNITS}.Univariate{kind}Leaf", distribution=content)

        if variable.kind != "continuous":
            probabilities = {"probabilities": self._probabilities(variable, leaf)}
            return [(unit("Discrete", f"distributions.{variable.kind.title()}", probabilities), 1.0)]
        diracs = [
            (unit("Continuous", "distributions.DiracDelta", {"location": value, "density_cap": math.inf}), mass)
            for value, mass in leaf.points
        ]
        return diracs + [(unit("Continuous", *self._density(piece)), piece.mass) for piece in leaf.intervals]

    def _probabilities(self, variable: Variable, leaf: Leaf) -> Any:
        keys, masses = [int(point.value) for point in leaf.points], [point.mass for point in leaf.points]
        if not self._hash_of:
            return list(zip(keys, masses, strict=True))
        if variable.labels:
            # These releases raise KeyError for a label that a loaded leaf leaves out.
            by_index = dict(zip(keys, masses, strict=True))
            keys = [self._hash_of(label) for label in variable.labels]
            masses = [by_index.get(index, 0.0) for index in range(len(keys))]
        return {"keys": keys, "values": masses}

    def _density(self, piece: Interval) -> tuple[str, Json]:
        if not piece.scale:
            return "uniform.Uniform", {"interval": self._interval(piece)}
        shape = {"location": piece.location, "scale": piece.scale}
        if math.isinf(piece.lower) and math.isinf(piece.upper):
            return "gaussian.Gaussian", shape
        return "gaussian.TruncatedGaussian", {**shape, "interval": self._interval(piece)}

    def _interval(self, piece: Interval) -> Json:
        left, right = ("CLOSED" if piece.closed & side else "OPEN" for side in (LEFT_CLOSED, RIGHT_CLOSED))
        ends = {"lower": piece.lower, "upper": piece.upper, "left": left, "right": right}
        return self._object("random_events.interval.SimpleInterval", **ends)

    def _object(self, tag: str, /, **fields: Any) -> Json:
        return {"__json_type__" if self._hash_of else "type": tag, **fields}


def _check_hashes(variable: Variable, hash_of: Callable[[Label], int]) -> None:
    by_hash: dict[int, Label] = {}
    for label in variable.labels:
        if (first := by_hash.setdefault(hash_of(label), label)) != label:
            raise Unsupported(
                f"The labels {first!r} and {label!r} of {variable.name!r} have the same hash, so this release of "
                "probabilistic-model cannot tell them apart. Rename one, or write another format."
            )


def _merged(weighted: list[tuple[int, float]]) -> list[tuple[int, float]]:
    """The library keeps one edge between two nodes."""
    totals: dict[int, float] = {}
    for child, weight in weighted:
        totals[child] = totals.get(child, 0.0) + weight
    return list(totals.items())
