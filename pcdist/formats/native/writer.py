"""Writes our own format: strict JSON, one node a line, so that files can be read and compared by eye."""

import json
import math
from collections.abc import Iterable
from typing import Any

from pcdist.circuit.circuit import PRODUCT, SUM, Circuit
from pcdist.circuit.leaves import CLOSED, LEFT_CLOSED, RIGHT_CLOSED, Interval
from pcdist.circuit.multivariate import marginal_leaves, normals
from pcdist.circuit.variables import Variable
from pcdist.formats.native.shapes import CLOSED_NAMES, FORMAT, VERSION

_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode


def write_native(circuit: Circuit) -> str:
    variables = _lines(map(_variable, circuit.variables))
    inside = marginal_leaves(circuit)
    nodes = _lines({"id": node, **_node(circuit, node)} for node in range(circuit.nodes) if node not in inside)
    return (
        f'{{\n  "format": "{FORMAT}",\n  "version": {VERSION if circuit.covariances else 1},\n'
        f'  "variables": [\n{variables}\n  ],\n  "nodes": [\n{nodes}\n  ]\n}}\n'
    )


def _lines(entries: Iterable[dict[str, Any]]) -> str:
    return ",\n".join(f"    {_encode(entry)}" for entry in entries)


def _variable(variable: Variable) -> dict[str, Any]:
    entry = {"name": variable.name, "kind": variable.kind, "labels": variable.labels, "hashed": variable.hashed}
    return {key: value for key, value in entry.items() if value}


def _node(circuit: Circuit, node: int) -> dict[str, Any]:
    kind = int(circuit.graph.kind[node])
    if kind == SUM:
        return {"type": "sum", "children": circuit.children(node), "weights": circuit.weights(node)}
    if normal := normals(circuit).get(node):
        return {
            "type": "multivariate_gaussian",
            "variables": [circuit.variables[index].name for index in normal.variables],
            "mean": normal.mean.tolist(),
            "covariance": normal.covariance.tolist(),
        }
    if kind == PRODUCT:
        return {"type": "product", "children": circuit.children(node)}
    variable, (points, intervals) = circuit.variables[circuit.graph.variable[node]], circuit.leaf(node)
    if not intervals:
        values, masses = [variable.decode(point.value) for point in points], [point.mass for point in points]
        return {"type": "discrete", "variable": variable.name, "values": values, "probabilities": masses}
    if not points and len(intervals) == 1 and intervals[0].mass == 1:
        shape = "gaussian" if intervals[0].scale else "uniform"
        return {"type": shape, "variable": variable.name, **_interval(intervals[0])}
    pieces = [{**_interval(interval), "mass": interval.mass} for interval in intervals]
    masses_at = {"points": [point._asdict() for point in points]} if points else {}
    return {"type": "pieces", "variable": variable.name, **masses_at, "intervals": pieces}


def _interval(interval: Interval) -> dict[str, Any]:
    entry: dict[str, Any] = {"location": interval.location, "scale": interval.scale} if interval.scale else {}
    closed = interval.closed
    for key, end, side in (("lower", interval.lower, LEFT_CLOSED), ("upper", interval.upper, RIGHT_CLOSED)):
        if math.isfinite(end):
            entry[key] = end
        else:
            closed |= side
    return entry if closed == CLOSED else {**entry, "closed": CLOSED_NAMES[closed]}
