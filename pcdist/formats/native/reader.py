"""Reads our own format."""

import math
import reprlib
from collections.abc import Mapping
from typing import Any

from pcdist.circuit.builder import CircuitBuilder
from pcdist.circuit.circuit import Circuit
from pcdist.circuit.leaves import Interval, Point
from pcdist.circuit.variables import Variable
from pcdist.errors import InvalidCircuit, InvalidFile
from pcdist.formats.json_text import validated
from pcdist.formats.limits import Limits
from pcdist.formats.native import shapes
from pcdist.formats.ordering import children_first
from pcdist.formats.pm.hashes import hash_warnings
from pcdist.formats.source import Source

_ROUNDING = 1e-12
"""Weights that a long computation made add up to 1 only so well. Scaling them again would change the id."""


def is_native(source: Source) -> bool:
    return "format" in source.document or "nodes" in source.document


def read_native(source: Source) -> Circuit:
    document, limits = source.document, source.limits
    stored = document.pop("nodes", None)
    variables = _variables(document, limits)
    nodes = _nodes(stored, limits)
    children = {name: [str(child) for child in node.get("children", ())] for name, node in nodes.items()}
    order = children_first(children)
    builder = CircuitBuilder(variables, rounding=_ROUNDING)
    built: dict[str, int] = {}
    for name in order:
        built[name] = _add(builder, name, nodes.pop(name), [built[child] for child in children.pop(name)])
    circuit = builder.build(built[order[-1]], warnings=hash_warnings(variables))
    for variable in variables:
        if variable.name not in circuit.variable_index:
            raise InvalidCircuit(f"The variable {variable.name!r} is declared, but no leaf has it.")
    return circuit


def _variables(document: dict[str, Any], limits: Limits) -> list[Variable]:
    version = document.get("version")
    if document.get("format") == shapes.FORMAT and isinstance(version, int) and version > shapes.VERSION:
        raise InvalidFile(
            f"The file has version {version} of the format, and this pcdist reads up to {shapes.VERSION}. "
            "Upgrade pcdist."
        )
    entries = validated(shapes.HEADER, document)["variables"]
    limits.check("max_variables", len(entries), "variables")
    for entry in entries:
        if entry.get("hashed") and entry["kind"] != "symbolic":
            raise InvalidCircuit(f"Variable {entry['name']!r}: only the labels of a symbolic one can be hashed.")
    return [
        Variable(entry["name"], entry["kind"], tuple(entry.get("labels", ())), entry.get("hashed", False))
        for entry in entries
    ]


def _nodes(stored: Any, limits: Limits) -> dict[str, Any]:
    if not isinstance(stored, list):
        raise InvalidFile("At `nodes`: it must be a list of nodes.")
    limits.check("max_nodes", len(stored), "nodes")
    nodes: dict[str, Any] = {}
    for position, entry in enumerate(stored):
        named = isinstance(entry, dict) and isinstance(entry.get("id"), int | str)
        node = validated(shapes.NODE, entry, f"node {entry['id']}" if named else f"`nodes.{position}`")
        if nodes.setdefault(str(node["id"]), node) is not node:
            raise InvalidCircuit(f"At node {node['id']}: two nodes have this id.")
        stored[position] = None
    return nodes


def _add(builder: CircuitBuilder, name: str, node: shapes.Node, children: list[int]) -> int:
    if node["type"] == "sum":
        return builder.sum(children, node["weights"], name=name)
    if node["type"] == "product":
        return builder.product(children, name=name)
    if node["type"] == "multivariate_gaussian":
        return builder.multivariate_gaussian(node["variables"], node["mean"], node["covariance"], name=name)
    if node["type"] == "discrete":
        return builder.discrete(node["variable"], _probabilities(name, node), name=name)
    if node["type"] != "pieces":
        return builder.leaf(node["variable"], (), [_interval(name, node)], name=name)
    if builder.variable(node["variable"], name=name).kind != "continuous":
        raise InvalidCircuit(f"At node {name}: {node['variable']!r} is not continuous, so use a discrete leaf.")
    points = [Point(point["value"], point["mass"]) for point in node.get("points", ())]
    intervals = [_interval(name, piece) for piece in node.get("intervals", ())]
    return builder.leaf(node["variable"], points, intervals, name=name)


def _probabilities(name: str, node: shapes.DiscreteNode) -> dict[Any, float]:
    values, probabilities = node["values"], node["probabilities"]
    if len(values) != len(probabilities):
        raise InvalidCircuit(
            f"At node {name}: it has {len(values)} values but {len(probabilities)} probabilities."
        )
    if len(set(values)) < len(values):
        raise InvalidCircuit(f"At node {name}: a value occurs twice in {reprlib.repr(values)}.")
    return dict(zip(values, probabilities, strict=True))


def _interval(name: str, piece: Mapping[str, Any]) -> Interval:
    if ("location" in piece) != ("scale" in piece):
        raise InvalidCircuit(f"At node {name}: a Gaussian piece needs both `location` and `scale`.")
    return Interval(
        piece.get("lower", -math.inf),
        piece.get("upper", math.inf),
        piece.get("mass", 1.0),
        piece.get("location", 0.0),
        piece.get("scale", 0.0),
        shapes.CLOSED_NAMES.index(piece.get("closed", "both")),
    )
