"""Rewrites the JSON of 2024, up to release 5, as that of release 7.

A unit held its children, a leaf was its distribution, and a whole circuit listed such leaves and empty units.
"""

import math
from typing import Any

from pydantic import StrictBool, StrictFloat, StrictInt, TypeAdapter
from typing_extensions import TypedDict

from pcdist.circuit.variables import Label
from pcdist.errors import InvalidCircuit
from pcdist.formats.json_text import validated
from pcdist.formats.limits import Limits

Json = dict[str, Any]
_UNITS = {"weighted_subcircuits": "SumUnit", "subcircuits": "ProductUnit"}


class _Unit(TypedDict, total=False):
    weighted_subcircuits: list[tuple[StrictFloat, Json]]
    subcircuits: list[Json]


class _EarlyVariable(TypedDict, total=False):
    domain: list[Any]


class _EarlyLeaf(TypedDict, total=False):
    """Up to release 4. An interval is a list of pieces, each with its ends between whether they are closed."""

    variable: _EarlyVariable
    weights: list[StrictFloat]
    mean: StrictFloat
    variance: StrictFloat
    interval: tuple[tuple[StrictBool, StrictFloat, StrictFloat, StrictBool]]


_UNIT, _LEAF = TypeAdapter(_Unit), TypeAdapter(_EarlyLeaf)
_INTEGERS = TypeAdapter(list[StrictInt])


def is_early(node: Any) -> bool:
    return isinstance(node, dict) and (
        not node.keys().isdisjoint(_UNITS)
        or ("variable" in node and str(node.get("type")).endswith("Distribution"))
    )


def has_listed_domain(leaf: Json) -> bool:
    """As up to release 4."""
    return isinstance(variable := leaf.get("variable"), dict) and isinstance(variable.get("domain"), list)


def unnested(root: Json, limits: Limits) -> Json:
    """Nodes are numbered level by level."""
    nodes, weighted, plain = [root], [], []
    for number, node in enumerate(nodes):
        unit = validated(_UNIT, node, f"node {number}")
        for weight, child in unit.get("weighted_subcircuits", ()):
            weighted.append((number, len(nodes), weight))
            nodes.append(child)
        for child in unit.get("subcircuits", ()):
            plain.append((number, len(nodes)))
            nodes.append(child)
        limits.check("max_nodes", len(nodes), "nodes")
    node_map = {str(number): node for number, node in enumerate(nodes)}
    return {"hash_to_node_map": node_map, "weighted_edges": weighted, "unweighted_edges": plain}


def modernised(name: str, node: Json) -> Json:
    """A learner is a sum too, so the keys tell a unit's kind, and not its class."""
    for key, kind in _UNITS.items():
        if key in node:
            return {"type": kind}
    if not has_listed_domain(node):
        return {"type": "Leaf", "distribution": node}
    leaf, changes = validated(_LEAF, node, f"node {name}"), Json()
    if "weights" in leaf:
        changes |= _discrete(name, node, leaf["variable"]["domain"], leaf["weights"])
    if "mean" in leaf and "variance" in leaf:
        changes |= {"location": leaf["mean"], "scale": math.sqrt(max(leaf["variance"], 0))}
    if "interval" in leaf:
        ((left, lower, upper, right),) = leaf["interval"]
        ends = {"left": "CLOSED" if left else "OPEN", "right": "CLOSED" if right else "OPEN"}
        changes["interval"] = {"lower": lower, "upper": upper, **ends}
    return {"type": "Leaf", "distribution": node | changes}


def _discrete(name: str, node: Json, values: list[Label], weights: list[float]) -> Json:
    if len(values) != len(weights):
        raise InvalidCircuit(f"At node {name}: it has {len(values)} values but {len(weights)} `weights`.")
    if node["type"].endswith("IntegerDistribution"):
        return {"probabilities": list(zip(validated(_INTEGERS, values, f"node {name}"), weights, strict=True))}
    domain = {"simple_sets": [{"content": values}]}
    return {"variable": node["variable"] | {"domain": domain}, "probabilities": list(enumerate(weights))}
