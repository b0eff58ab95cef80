"""Writes a circuit over binary variables as a `.psdd`, and the `.vtree` that goes with it."""

import json
import math
import re
from heapq import heappop, heappush

import numpy as np

from pcdist.circuit.circuit import LEAF, PRODUCT, Circuit, point_variables
from pcdist.circuit.compact import compact
from pcdist.errors import Unsupported
from pcdist.formats.vtree import Vtree


def write_vtree(circuit: Circuit) -> str:
    vtree, (numbers, comments) = _checked_vtree(circuit), _numbers(circuit)
    lines = [f"L {index} {number}" for index, number in enumerate(numbers)]
    lines += [f"I {node} {left} {right}" for node, (left, right) in vtree.children.items()]
    return "\n".join([*comments, f"vtree {len(lines)}", *lines, ""])


def write_psdd(circuit: Circuit) -> str:
    vtree, (numbers, comments) = _checked_vtree(circuit), _numbers(circuit)
    lines = _Records(circuit, vtree, numbers).lines
    return "\n".join([*comments, f"psdd {len(lines)}", *lines, ""])


def _checked_vtree(circuit: Circuit) -> Vtree:
    # Deciding determinism needs the kernels, which reading and the other writers do without.
    from pcdist.circuit.pairing.pairs import is_deterministic

    owner = point_variables(circuit)
    wider = set(owner[(circuit.points.value != 0) & (circuit.points.value != 1)].tolist())
    for index, variable in enumerate(circuit.variables):
        if index in wider or not (variable.kind == "integer" or variable.labels == (0, 1)):
            raise Unsupported(
                f"A PSDD has only binary variables, but {variable.name!r} takes other values than 0 and 1. "
                "Use the format `pcdist`."
            )
    vtree = Vtree(circuit)
    if is_deterministic(compact(circuit)) is False:
        raise Unsupported(
            "A PSDD is deterministic, but the children of a sum overlap here. Use the format `pcdist`."
        )
    return vtree


def _numbers(circuit: Circuit) -> tuple[list[int], list[str]]:
    """The format has no names: x7 is variable 7, and other names are numbered and kept in comments."""
    names = [variable.name for variable in circuit.variables]
    if all(re.fullmatch("x[1-9][0-9]{0,8}", name) for name in names):
        return [int(name[1:]) for name in names], []
    comments = [f"c variable {number} is {json.dumps(name)}" for number, name in enumerate(names, 1)]
    return list(range(1, len(names) + 1)), comments


class _Records:
    """One record for the root and for each child of a product. Nested sums merge, and wide products split."""

    def __init__(self, circuit: Circuit, vtree: Vtree, numbers: list[int]) -> None:
        self.lines: list[str] = []
        self._circuit, self._vtree, self._numbers = circuit, vtree, numbers
        self._ids: dict[int, int] = {}
        self._known: dict[str, int] = {}
        self._elements: dict[int, tuple[int, int]] = {}
        edges = np.diff(circuit.graph.start)
        splits = (circuit.graph.kind == PRODUCT) & (edges > 1)
        self._ends_mixture: list[bool] = (splits | (circuit.graph.kind == LEAF)).tolist()
        for node in [*np.unique(circuit.graph.child[np.repeat(splits, edges)]).tolist(), circuit.root]:
            position, terms = vtree.position[node], self._terms(node)
            if position in vtree.children:
                self._ids[node] = self._decision(position, [(*self._element(term), log) for term, log in terms])
            else:
                self._ids[node] = self._terminal(position, terms)

    def _terms(self, node: int) -> list[tuple[int, float]]:
        """The products or leaves that a node mixes, each with its log weight. Parents are visited first."""
        terms, reaching, waiting = [], {node: 0.0}, [-node]
        while waiting:
            below = -heappop(waiting)
            if self._ends_mixture[below]:
                terms.append((below, reaching[below]))
                continue
            for child, weight in zip(self._circuit.children(below), self._circuit.weights(below), strict=True):
                log = reaching[below] + math.log(weight)
                if child in reaching:
                    log = float(np.logaddexp(log, reaching[child]))
                else:
                    heappush(waiting, -child)
                reaching[child] = log
        return terms[::-1]

    def _element(self, product: int) -> tuple[int, int]:
        """A product's prime and sub. Its children are joined in pairs, up the vtree."""
        if product not in self._elements:
            top = self._vtree.position[product]
            at = {self._vtree.position[child]: self._ids[child] for child in self._circuit.children(product)}
            waiting = sorted({self._vtree.parent[position] for position in at})
            while (position := heappop(waiting)) != top:
                if position not in at:
                    left, right = self._vtree.children[position]
                    at[position] = self._decision(position, [(at[left], at[right], 0.0)])
                    heappush(waiting, self._vtree.parent[position])
            left, right = self._vtree.children[top]
            self._elements[product] = at[left], at[right]
        return self._elements[product]

    def _decision(self, position: int, elements: list[tuple[int, int, float]]) -> int:
        triples = " ".join(f"{prime} {sub} {log!r}" for prime, sub, log in elements)
        return self._record("D", f"{position} {len(elements)} {triples}")

    def _terminal(self, variable: int, terms: list[tuple[int, float]]) -> int:
        logs = [-math.inf, -math.inf]
        for leaf, log in terms:
            for value, mass in self._circuit.leaf(leaf).points:
                logs[int(value)] = float(np.logaddexp(logs[int(value)], log + math.log(mass)))
        (log_false, log_true), number = logs, self._numbers[variable]
        if -math.inf in logs:
            return self._record("L", f"{variable} {number if log_true > log_false else -number}")
        # Only log P(true) is stored, so near 0 it must carry the digits of P(false).
        if log_false < log_true:
            log_true = math.log1p(-max(math.exp(log_false), math.ulp(0.0)))
        return self._record("T", f"{variable} {number} {log_true!r}")

    def _record(self, letter: str, fields: str) -> int:
        identifier = self._known.setdefault(f"{letter} {fields}", len(self.lines))
        if identifier == len(self.lines):
            self.lines.append(f"{letter} {identifier} {fields}")
        return identifier
