"""Reads the JSON of deeprob-kit: the graph of `save_spn_json`, or the tree of `save_binary_clt_json`."""

from itertools import pairwise
from typing import Annotated, Any

import numpy as np
from pydantic import AliasChoices, BaseModel, Field, NonNegativeInt, StrictFloat, StrictInt, TypeAdapter

from pcdist.circuit.circuit import Circuit
from pcdist.circuit.layers import LayerBuilder
from pcdist.circuit.leaves import LEFT_CLOSED, Interval
from pcdist.errors import InvalidCircuit
from pcdist.formats.json_text import validated
from pcdist.formats.ordering import children_first
from pcdist.formats.source import Source

_Table = tuple[tuple[StrictFloat, StrictFloat], tuple[StrictFloat, StrictFloat]]


class _Parameters(BaseModel):
    p: StrictFloat | None = None
    categories: list[int] | None = None
    probabilities: list[StrictFloat] | None = None
    mean: StrictFloat | None = None
    stddev: StrictFloat | None = None
    start: StrictFloat | None = None
    width: StrictFloat | None = None
    densities: list[StrictFloat] | None = None
    breaks: list[StrictFloat] | None = None
    tree: list[StrictInt] | None = None
    params: list[_Table] | None = None


class _DeeprobNode(BaseModel):
    id: StrictInt
    kind: str = Field(alias="class")
    scope: Annotated[list[NonNegativeInt], Field(min_length=1)]
    weights: list[StrictFloat] = []
    params: _Parameters = _Parameters()


class _TreeVariable(BaseModel):
    id: StrictInt
    scope: NonNegativeInt
    weight: _Table


class _Edge(BaseModel):
    source: StrictInt
    target: StrictInt
    idx: StrictInt | None = None


class _Edges(BaseModel):
    edges: list[_Edge] = Field(validation_alias=AliasChoices("edges", "links"))
    """The name depends on the release of networkx."""


_UNITS, _TREE, _EDGES = TypeAdapter(list[_DeeprobNode]), TypeAdapter(list[_TreeVariable]), TypeAdapter(_Edges)


def is_deeprob(source: Source) -> bool:
    match source.document:
        case {"multigraph": _, "nodes": [{"scope": _}, *_]}:
            return True
    return False


def read_deeprob(source: Source) -> Circuit:
    nodes, edges = source.document["nodes"], validated(_EDGES, source.document).edges
    source.limits.check("max_nodes", len(nodes), "nodes")
    builder, is_tree = LayerBuilder(), "weight" in nodes[0]
    listed: list[Any] = validated(_TREE, nodes, "nodes") if is_tree else validated(_UNITS, nodes, "nodes")
    place = {node.id: at for at, node in enumerate(listed)}
    if len(place) < len(listed) or any(edge.source not in place or edge.target not in place for edge in edges):
        raise InvalidCircuit("Two nodes have the same `id`, or an edge names a node that does not exist.")
    scopes = {variable for node in listed for variable in ([node.scope] if is_tree else node.scope)}
    source.limits.check("max_variables", len(scopes), "variables")
    sources: dict[int, list[_Edge]] = {node.id: [] for node in listed}
    for edge in sorted(edges, key=lambda edge: edge.idx or 0):
        sources[edge.target].append(edge)
    if is_tree:
        parents = [place[each[0].source] if len(each) == 1 else -1 for each in sources.values()]
        tables = np.array([node.weight for node in listed])
        return builder.finished(builder.trees([node.scope for node in listed], parents, tables))
    added: dict[int, int] = {}
    for node in children_first({node: [edge.source for edge in each] for node, each in sources.items()}):
        unit, children = listed[place[node]], [added[edge.source] for edge in sources[node]]
        if unit.kind == "Sum":
            if [edge.idx for edge in sources[node]] != list(range(len(children))):
                raise InvalidCircuit(f"At node {node}: the `idx` of its edges must count from 0.")
            added[node] = builder.sum(children, unit.weights, name=node)
        else:
            added[node] = builder.product(children, name=node) if unit.kind == "Product" else _leaf(builder, unit)
    return builder.finished(np.array(added[node]))


def _leaf(builder: LayerBuilder, unit: _DeeprobNode) -> int:
    variable, name = unit.scope[0], unit.id
    match unit.kind, len(unit.scope), unit.params:
        case "Bernoulli", 1, _Parameters(p=float(p)):
            return builder.discrete(builder.numbered(variable, "integer"), {0: 1 - p, 1: p}, name=name)
        case "Categorical", 1, _Parameters(categories=list(values), probabilities=list(masses)) if (
            len(set(values)) == len(values) == len(masses)
        ):
            shares = dict[Any, float](zip(values, masses, strict=True))
            return builder.discrete(builder.numbered(variable, "integer"), shares, name=name)
        case "Gaussian", 1, _Parameters(mean=float(mean), stddev=float(scale)):
            return builder.gaussian(builder.numbered(variable, "continuous"), mean, scale, name=name)
        case "Uniform", 1, _Parameters(start=float(start), width=0):
            return builder.dirac(builder.numbered(variable, "continuous"), start, name=name)
        case "Uniform", 1, _Parameters(start=float(start), width=float(width)):
            return builder.uniform(builder.numbered(variable, "continuous"), start, start + width, name=name)
        case "Isotonic", 1, _Parameters(densities=list(heights), breaks=list(ends)) if (
            len(ends) == len(heights) + 1
        ):
            # deeprob-kit scales them to mass 1, leaf by leaf.
            masses = [height * (high - low) for (low, high), height in zip(pairwise(ends), heights, strict=True)]
            total = abs(sum(masses)) or 1.0
            bins = [
                Interval(ends[at], ends[at + 1], mass / total, closed=LEFT_CLOSED)
                for at, mass in enumerate(masses)
            ]
            return builder.leaf(builder.numbered(variable, "continuous"), intervals=bins, name=name)
        case "BinaryCLT", _, _Parameters(tree=list(parents), params=list(tables)):
            return int(builder.trees(unit.scope, parents, np.array(tables)))
    raise InvalidCircuit(
        f"At node {name}: the leaf {unit.kind[:40]!r} is unknown, or its `scope` and `params` do not fit it. "
        "Known are Bernoulli, Categorical, Gaussian, Uniform, Isotonic and BinaryCLT."
    )
