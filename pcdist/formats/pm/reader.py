"""Reads a saved circuit, learner or single distribution."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from pcdist.circuit.builder import CircuitBuilder
from pcdist.circuit.circuit import Circuit
from pcdist.circuit.leaves import LEFT_CLOSED, RIGHT_CLOSED
from pcdist.errors import InvalidCircuit, InvalidFile
from pcdist.formats.abbreviation import UniformLeaves, uniform_leaves
from pcdist.formats.json_text import validated
from pcdist.formats.limits import Limits
from pcdist.formats.ordering import children_first
from pcdist.formats.pm import early, shapes
from pcdist.formats.pm.normals import is_multivariate, read_normal
from pcdist.formats.pm.shapes import DistributionShape, class_name, tag_of
from pcdist.formats.pm.variables import FileVariables, KeyStyle
from pcdist.formats.source import Source

NODE_MAPS = ("index_to_node_map", "hash_to_node_map")
UNLAYERING = (
    "Use what its `to_rustworkx()` returns (`to_nx()` in earlier releases), which is the same distribution as a "
    "graph of units."
)
PARAMETERS = {
    "UniformDistribution": ["interval"],
    "GaussianDistribution": ["location", "scale"],
    "TruncatedGaussianDistribution": ["interval", "location", "scale"],
    "DiracDeltaDistribution": ["location"],
    "IntegerDistribution": ["probabilities"],
    "SymbolicDistribution": ["probabilities"],
}


class SavedEdges(NamedTuple):
    children: dict[str, Sequence[str]]
    weights: dict[str, list[Any]]
    """Of the nodes that have children. None stands for an edge without a weight."""
    logarithmic: bool


def is_pm(source: Source) -> bool:
    document = source.document
    marks = (*NODE_MAPS, "probabilistic_circuit", "__json_type__", "subcircuits", "weighted_subcircuits")
    return any(key in document for key in marks) or tag_of(document).startswith("probabilistic_model.")


def read_pm(source: Source) -> Circuit:
    return read_document(source.document, source.label_hashes, source.limits)


def read_document(document: dict[str, Any], known_hashes: Mapping[str, int], limits: Limits) -> Circuit:
    """It empties the document, so that its memory serves the building."""
    graph = _graph(document, limits)
    stored, key_style = _stored_nodes(graph, limits)
    uniforms, others = uniform_leaves(stored)
    normals = {
        name: read_normal(name, node.pop("distribution"))
        for name, node in others.items()
        if isinstance(node, dict) and is_multivariate(node.get("distribution"))
    }
    nodes = validated(shapes.NODES, others, keyed_by="node")
    edges = _edges(graph, stored, others)
    key_style = key_style or _key_style(graph)
    for part in (graph, stored, others):
        part.clear()
    leaves = {name: node["distribution"] for name, node in nodes.items() if "distribution" in node}
    for name, normal in normals.items():
        leaves |= normal.marginals(name)
    # One uniform leaf of each kind is enough to declare its variable.
    for (variable, _, _), ends in uniforms.items():
        declared = shapes.VariableShape(type="Continuous", name=variable)
        leaves[next(iter(ends))] = {"type": "UniformDistribution", "variable": declared}
    found = FileVariables(leaves, key_style, known_hashes)
    limits.check("max_variables", len(found.variables), "variables")
    builder = CircuitBuilder(found.variables)
    built = _add_uniforms(builder, uniforms)
    for name in edges.weights:
        if name in leaves or name in normals or name in built:
            raise InvalidCircuit(f"At node {name}: it is a leaf, but has children.")
    order = children_first(edges.children, built)
    for name in order:
        if leaf := leaves.get(name):
            built[name] = _add_leaf(builder, name, leaf, found)
        elif name in normals:
            variables, mean, covariance = normals[name]
            names = [each["name"] for each in variables]
            built[name] = builder.multivariate_gaussian(names, mean, covariance, name=name)
        else:
            children = list(map(built.__getitem__, edges.children[name]))
            built[name] = _add_inner(builder, name, class_name(nodes[name]["type"]), children, edges)
    return builder.build(built[order[-1]] if order else 0, warnings=found.warnings)


def _graph(document: dict[str, Any], limits: Limits) -> dict[str, Any]:
    graph = document.get("probabilistic_circuit", document)
    if isinstance(graph, dict) and any(key in graph for key in NODE_MAPS):
        return graph
    tag = tag_of(document)
    if "subcircuits" in document or "weighted_subcircuits" in document:
        return early.unnested(document, limits)
    if (
        tag.endswith("Distribution")
        and ("variable" in document or is_multivariate(document))
        and graph is document
    ):
        # Its tag is that of several releases, so it gets the layout that leaves the style of keys open.
        layout = "index_to_node_map" if "__json_type__" in document else "hash_to_node_map"
        node = (
            document
            if early.is_early(document) and early.has_listed_domain(document)
            else {"type": "Leaf", "distribution": document}
        )
        return {layout: {"0": node}, "log_weighted_edges": []}
    if tag.endswith("Layer") or (isinstance(graph, dict) and "root" in graph):
        raise InvalidFile(f"The file holds a layered circuit of probabilistic-model. {UNLAYERING}")
    raise InvalidFile(
        f"The file holds a {tag[:200]!r} without `index_to_node_map` or `hash_to_node_map`. "
        "Save a fitted ProbabilisticCircuit."
    )


def _stored_nodes(graph: dict[str, Any], limits: Limits) -> tuple[dict[str, Any], KeyStyle | None]:
    """And the style of their keys, if they are of 2024."""
    key = next(key for key in NODE_MAPS if key in graph)
    if not isinstance(stored := graph[key], dict):
        raise InvalidFile(f"At `{key}`: it must map ids to nodes.")
    limits.check("max_nodes", len(stored), "nodes")
    if key == "index_to_node_map":
        return stored, None
    rewritten = {name: early.modernised(name, node) for name, node in stored.items() if early.is_early(node)}
    stored |= rewritten
    return stored, KeyStyle(hashes=False, certain=True) if rewritten else None


def _closed(left: str, right: str) -> int:
    return LEFT_CLOSED * (left == "CLOSED") + RIGHT_CLOSED * (right == "CLOSED")


def _key_style(graph: dict[str, Any]) -> KeyStyle:
    """Only releases 7.0 and 7.1 number their labels. 7.0 has the layout of 6.3, but lists no edge twice."""
    if "index_to_node_map" in graph:
        first = next((node for node in graph["index_to_node_map"].values() if isinstance(node, dict)), {})
        return KeyStyle("__json_type__" in first.get("distribution", first), certain=True)
    if "log_weighted_edges" not in graph:
        return KeyStyle(hashes=True, certain=True)
    if not graph["log_weighted_edges"]:
        return KeyStyle(hashes=None, certain=False)
    return KeyStyle(graph["log_weighted_edges"][0][:2] in graph.get("unweighted_edges", ()), certain=False)


def _edges(graph: dict[str, Any], nodes: dict[str, Any], others: dict[str, Any]) -> SavedEdges:
    """Of the leaves, only those among `others` are listed in `children`."""
    stored = validated(shapes.EDGES, graph)
    linear = stored.get("weighted_edges", [])
    logarithmic = [*stored.get("edges", []), *stored.get("log_weighted_edges", [])]
    if linear and logarithmic:
        raise InvalidCircuit("The file has both `weighted_edges` and edges with log weights.")
    triples: list[tuple[int, int, float | None]] = [*linear, *logarithmic]
    if pairs := stored.get("unweighted_edges"):
        # From release 6.2 on, the edges of a sum stand in both lists.
        weighted = {(parent, child) for parent, child, _ in triples}
        triples += [(*pair, None) for pair in pairs if pair not in weighted]
    children, weights = defaultdict(list), defaultdict(list)
    for parent, child, weight in triples:
        children[parent].append(child)
        weights[parent].append(None if weight is False or weight is True else weight)
    edges = SavedEdges(dict.fromkeys(others, ()), {}, not linear)
    for parent, below in children.items():
        if (name := str(parent)) not in nodes:
            raise InvalidCircuit(f"The edge from node {parent} to node {below[0]} starts at no node of the file.")
        edges.children[name], edges.weights[name] = list(map(str, below)), weights[parent]
    return edges


def _add_uniforms(builder: CircuitBuilder, uniforms: UniformLeaves) -> dict[str, int]:
    built: dict[str, int] = {}
    for (variable, left, right), ends in uniforms.items():
        added = builder.uniforms(variable, list(ends.values()), closed=_closed(left, right), names=list(ends))
        built.update(zip(ends, added, strict=True))
    return built


def _add_inner(builder: CircuitBuilder, name: str, kind: str, children: list[int], edges: SavedEdges) -> int:
    if kind == "ProductUnit":
        return builder.product(children, name=name)
    if kind != "SumUnit":
        raise InvalidCircuit(
            f"At node {name}: {kind!r} is unknown. A node is a SumUnit, a ProductUnit or has a `distribution`."
        )
    if None in (weights := edges.weights.get(name, [])):
        child = edges.children[name][weights.index(None)]
        raise InvalidCircuit(f"At node {name}: the sum's edge to node {child} has no weight.")
    return (builder.log_sum if edges.logarithmic else builder.sum)(children, weights, name=name)


def _add_leaf(builder: CircuitBuilder, name: str, leaf: DistributionShape, found: FileVariables) -> int:
    kind, variable = class_name(leaf["type"]), leaf["variable"]["name"]
    if kind not in PARAMETERS:
        raise InvalidCircuit(f"At node {name}: the leaf {kind!r} is unknown. Known are {', '.join(PARAMETERS)}.")
    for parameter in PARAMETERS[kind]:
        if parameter not in leaf:
            raise InvalidCircuit(f"At node {name}: the {kind} lacks its `{parameter}`.")
    if name in found.probabilities:
        return builder.discrete(variable, found.probabilities[name], name=name)
    if kind == "DiracDeltaDistribution":
        return builder.dirac(variable, leaf["location"], name=name)
    lower, upper, closed = -math.inf, math.inf, 0
    if kind != "GaussianDistribution":
        interval = leaf["interval"]
        lower, upper, closed = interval["lower"], interval["upper"], _closed(interval["left"], interval["right"])
    if kind == "UniformDistribution":
        return builder.uniform(variable, lower, upper, closed=closed, name=name)
    return builder.gaussian(
        variable, leaf["location"], leaf["scale"], lower=lower, upper=upper, closed=closed, name=name
    )
