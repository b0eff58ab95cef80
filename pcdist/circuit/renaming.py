"""Gives q's variables the names that p has, and finds those names where they are evident."""

import json
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches

import numpy as np

from pcdist.circuit.circuit import Circuit
from pcdist.circuit.multivariate import normals
from pcdist.circuit.variables import Variable, name_order
from pcdist.errors import InvalidQuery

MOST_OFFERED = 50
"""A longer mapping is no help in a message."""


def renamed_variables(
    variables: Sequence[Variable], names: Mapping[str, str], others: Collection[str] = ()
) -> list[Variable]:
    """All at once, so that two can swap. `others` may be named too, such as columns that were left out."""
    known = [variable.name for variable in variables]
    if unknown := sorted(names.keys() - {*known, *others}):
        is_reversed = names[unknown[0]] in known
        cure = "The old name comes first." if is_reversed else f"There are {', '.join(map(repr, known[:12]))}."
        raise InvalidQuery(f"`rename` names {unknown[0]!r}, but there is no such variable to rename. {cure}")
    name, count = Counter(names.get(name, name) for name in known).most_common(1)[0]
    if count > 1:
        raise InvalidQuery(f"After `rename`, {count} variables would be called {name!r}.")
    return [replace(variable, name=names.get(variable.name, variable.name)) for variable in variables]


def renamed_circuit(circuit: Circuit, names: Mapping[str, str] | None) -> Circuit:
    if not names:
        return circuit
    variables = renamed_variables(circuit.variables, names)
    order = sorted(range(len(variables)), key=lambda index: name_order(variables[index].name))
    # The extra last entry maps the -1 of inner nodes to itself.
    place = np.append(np.argsort(order), -1)
    sorting = {node: np.argsort(place[normal.variables]) for node, normal in normals(circuit).items()}
    return replace(
        circuit,
        variables=tuple(variables[index] for index in order),
        graph=circuit.graph._replace(variable=place[circuit.graph.variable]),
        covariances={node: circuit.covariances[node][np.ix_(at, at)] for node, at in sorting.items()},
    )


def renaming_advice(only_p: Sequence[str], only_q: Sequence[str], *, in_order: bool = False, q: str = "q") -> str:
    """A sentence that ends in a space, or none. With `in_order`, both lists are in the order of columns."""
    if not (only_p and only_q):
        return ""
    if names := len(only_q) <= MOST_OFFERED and _evident(list(only_p), list(only_q), in_order):
        return f"If {q} only calls them otherwise, set `rename` to {json.dumps(names, ensure_ascii=False)}. "
    return f"If {q} only calls them otherwise, map its names to the others in `rename`. "


def _evident(only_p: list[str], only_q: list[str], in_order: bool) -> dict[str, str]:
    numbered = [len({re.sub(r"\d+$", "#", name) for name in side}) == 1 for side in (only_p, only_q)]
    if len(only_p) == len(only_q) and (all(numbered) or (in_order and any(numbered))):
        return dict(zip(only_q, only_p, strict=True))
    left, right = ({_letters(name): name for name in side} for side in (only_p, only_q))
    names = {right.pop(key): left.pop(key) for key in list(right) if key in left}
    for key in list(right):
        # Only where neither has a second candidate.
        close = get_close_matches(key, left)
        if len(close) == 1 and get_close_matches(close[0], right) == [key]:
            names[right.pop(key)] = left.pop(close[0])
    return names | (dict(zip(right.values(), left.values(), strict=True)) if len(left) == len(right) == 1 else {})


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name[:200].casefold())
