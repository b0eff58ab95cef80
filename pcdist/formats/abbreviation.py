"""Shortens what probabilistic-model repeats in each leaf, which is nine tenths of a learned tree's JSON.

Only text that is spelt exactly as that library writes it is shortened. Any other is parsed in full.
"""

import re
import secrets
from collections import defaultdict
from typing import Any

UniformLeaves = dict[tuple[str, str, str], dict[str, tuple[float, float]]]
"""By the variable and the kinds of the left and the right end: each node's ends."""

_REAL_LINE = (
    '{"TAG": "random_events.interval.Interval", "simple_sets": [{"TAG": "random_events.interval.SimpleInterval", '
    '"lower": -Infinity, "upper": Infinity, "left": "OPEN", "right": "OPEN"}]}'
)
_CLASS, _FLOAT, _END = '"TAG": "[a-zA-Z_.]++', "-?[0-9]++[.e][-+.0-9e]++", '"(?:OPEN|CLOSED)"'
_UNIFORM_LEAF = (
    rf'\{{{_CLASS}", "distribution": \{{{_CLASS}(?<=\.UniformDistribution)", '
    rf'"variable": \{{{_CLASS}(?<=\.Continuous)", "name": ()("[^"\\]*+", )"domain": {re.escape(_REAL_LINE)}\}}, '
    rf'"interval": \{{{_CLASS}", "lower": ({_FLOAT}, )"upper": ({_FLOAT}, )"left": ({_END}, )"right": ({_END})'
    r"()\}\}\}"
)
"""Its groups are the entries of a list, between two empty ones for the brackets."""
_BLOCK_BYTES = 1 << 18
"""A block's parts stay in the cache. A leaf that lies in two blocks is left as it is."""
_MARK = secrets.randbits(60)
"""No file can hold a list of its own that passes for a uniform leaf."""


def abbreviated(data: bytes) -> bytes:
    """A uniform leaf becomes a list for `uniform_leaves`. A domain of all numbers is never read, and is null."""
    for tag in ("__json_type__", "type"):
        real_line = _REAL_LINE.replace("TAG", tag).encode()
        if real_line in data[:100_000]:
            if b'"index_to_node_map"' in data[:100_000]:
                leaf = re.compile(_UNIFORM_LEAF.replace("TAG", tag).encode())
                blocks = (data[first : first + _BLOCK_BYTES] for first in range(0, len(data), _BLOCK_BYTES))
                data = b"".join(_with_lists(block, leaf) for block in blocks)
            return data.replace(real_line, b"null")
    return data


def _with_lists(text: bytes, leaf: re.Pattern[bytes]) -> bytes:
    parts, step = leaf.split(text), leaf.groups + 1
    leaves = len(parts) // step
    parts[1::step], parts[step - 1 :: step] = [b"[%d, " % _MARK] * leaves, [b"]"] * leaves
    return b"".join(parts)


def uniform_leaves(nodes: dict[str, Any]) -> tuple[UniformLeaves, dict[str, Any]]:
    """The leaves that need no validation, and the other nodes.

    Those are the abbreviated ones, and any that differs only in its ends from one among the others.
    """
    leaves: UniformLeaves = defaultdict(dict)
    others, seen = {}, set[tuple[Any, ...]]()
    for name, node in nodes.items():
        if isinstance(node, list) and node and node[0] == _MARK:
            _, variable, lower, upper, left, right = node
            leaves[variable, left, right][name] = lower, upper
            continue
        try:
            leaf, tag = node["distribution"], "__json_type__" if "__json_type__" in node else "type"
            variable, interval = leaf["variable"], leaf["interval"]
            lower, upper = interval["lower"], interval["upper"]
            kind = variable["name"], interval["left"], interval["right"], node[tag], leaf[tag], variable[tag]
            if kind in seen and type(lower) is type(upper) is float:
                leaves[kind[:3]][name] = lower, upper
                node.clear()  # Freeing it is quicker while it is in the cache.
                continue
            if str(leaf[tag]).endswith(".UniformDistribution") and str(variable[tag]).endswith(".Continuous"):
                seen.add(kind)
        except (KeyError, TypeError):
            pass
        others[name] = node
    return leaves, others
