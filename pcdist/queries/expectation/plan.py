"""Walks a circuit and a regression circuit together, and records the arithmetic of an expected prediction.

A pair is a product of the circuit's nodes with a regression node over the same variables. Its value on a row is
the probability of the observed values and of satisfying the regression node, together with the mean of that
node's score on this event. A pair is a sum of terms: one for each child of a sum in the circuit, or else one for
each element of the regression node, which multiplies two smaller pairs.
"""

import math
from collections.abc import Iterator
from functools import reduce
from itertools import pairwise
from operator import and_
from typing import NamedTuple

import numpy as np

from pcdist.circuit.circuit import LEAF, PRODUCT, Circuit, Floats, Integers
from pcdist.circuit.regression import RegressionCircuit
from pcdist.circuit.scopes import scopes
from pcdist.errors import IncompatibleCircuits, LimitExceeded, Unsupported

MAX_TERMS = 5_000_000
UNIT, IMPOSSIBLE = 0, -1

Pair = tuple[tuple[int, ...], int]
Term = tuple[Pair, Pair | None, float, int]
"""Two factors, a log weight, and a row of `Plan.scores`."""


class ExpectationPlan(NamedTuple):
    """Pairs, children first. Pair 0 is the unit: probability 1 and score 0."""

    variable: Integers
    value: Floats
    """For each pair: the value that a variable must have if it is observed. The variable is -1 for no test."""
    start: Integers
    left: Integers
    right: Integers
    log_weight: Floats
    score: Integers
    """For each term: the row of `scores` that it adds."""
    scores: Floats
    """A row of zeros, then the regression circuit's literal weights and element weights."""


class Planner:
    def __init__(self, circuit: Circuit, regression: RegressionCircuit) -> None:
        """Refuses at once two circuits over different variables."""
        self.circuit, self.regression = circuit, regression
        _check_variables(circuit, regression)
        masks, of_node = scopes(circuit)
        self.scope = [masks[number] for number in of_node.tolist()]
        self.kind: list[int] = circuit.graph.kind.tolist()
        self.literal: list[int] = regression.literal.tolist()
        self.elements = [
            list(enumerate(regression.elements[first:last].tolist(), 1 + regression.nodes + first))
            for first, last in pairwise(regression.start.tolist())
        ]
        self._describe_regression()
        self._describe_circuit()
        self.numbers: dict[Pair | None, int] = {None: UNIT}
        self.tests: list[tuple[int, float]] = [(-1, 0.0)]
        self.start, self.terms = [0, 0], list[tuple[int, int, float, int]]()

    def plan(self) -> ExpectationPlan | None:
        """None if no row that the circuit allows satisfies the regression circuit."""
        root = (self.circuit.root,), self.regression.nodes - 1
        waiting: list[tuple[Pair, list[Term] | None]] = [(root, None)]
        visited = 0
        while waiting:
            pair, terms = waiting.pop()
            if terms is not None:
                self._add(pair, terms)
            elif pair not in self.numbers:
                terms = list(self._terms(*pair))
                waiting.append((pair, terms))
                waiting += [(factor, None) for term in terms for factor in term[:2] if factor is not None]
                if (visited := visited + len(terms)) > MAX_TERMS:
                    raise LimitExceeded(f"The two circuits meet in over {MAX_TERMS:,} pairs. Use a smaller one.")
        return None if self.numbers[root] == IMPOSSIBLE else self._arrays()

    def _terms(self, factors: tuple[int, ...], node: int) -> Iterator[Term]:
        first = factors[0]
        if len(factors) == 1 and self.kind[first] == LEAF:
            return
        if len(factors) == 1 and (self.kind[first] != PRODUCT or self.literal[node]):
            for child, weight in zip(self.circuit.children(first), self.circuit.weights(first), strict=True):
                if not self.forced[child] & self.excluded[node]:
                    yield ((child,), node), None, math.log(weight), 0
            return
        forced = sum(self.forced[factor] for factor in factors)
        sides: dict[int, tuple[tuple[int, ...], tuple[int, ...]]] = {}
        for score, (left, right) in self.elements[node]:
            if not forced & (self.excluded[left] | self.excluded[right]):
                scope = self.regression_scope[left]
                if scope not in sides:
                    sides[scope] = self._divided(factors, scope)
                yield (sides[scope][0], left), (sides[scope][1], right), 0.0, score

    def _divided(self, factors: tuple[int, ...], scope: int) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """The factors inside and outside a scope. Products that lie across its border are opened."""
        inside, outside, waiting = [], [], list(factors)
        while waiting:
            factor = waiting.pop()
            if not self.scope[factor] & ~scope:
                inside.append(factor)
            elif not self.scope[factor] & scope:
                outside.append(factor)
            elif len(children := self.circuit.children(factor)) == 1 or self.kind[factor] == PRODUCT:
                waiting += children
            else:
                apart = (self.scope[factor] & scope, self.scope[factor] & ~scope)
                one, other = (self.circuit.variables[mask.bit_length() - 1].name for mask in apart)
                raise Unsupported(
                    "The circuit is not structured-decomposable on the regression circuit's vtree: it ties "
                    f"{one!r} to {other!r} where the regression circuit keeps them apart. Learn it with "
                    "`structure` set to that of the regression circuit."
                )
        return tuple(sorted(inside)), tuple(sorted(outside))

    def _add(self, pair: Pair, terms: list[Term]) -> None:
        (first, *others), node = pair
        test = (-1, 0.0)
        found = [(self.numbers[left], self.numbers[right], log, score) for left, right, log, score in terms]
        if not others and self.kind[first] == LEAF:
            test = int(self.circuit.graph.variable[first]), self._code(self.literal[node])
            masses = [mass for value, mass in self.circuit.leaf(first).points if value == test[1]]
            found = [(UNIT, UNIT, math.log(mass), 1 + node) for mass in masses]
        found = [term for term in found if IMPOSSIBLE not in term[:2]]
        self.numbers[pair] = len(self.tests) if found else IMPOSSIBLE
        if found:
            self.tests.append(test)
            self.terms += found
            self.start.append(len(self.terms))

    def _code(self, literal: int) -> float:
        """How the circuit's arrays spell a literal's value."""
        variable = self.circuit.variables[self.circuit.variable_index[f"x{abs(literal)}"]]
        return variable.label_index.get(literal > 0, -1) if variable.labels else int(literal > 0)

    def _describe_regression(self) -> None:
        """`excluded` has bit 2·variable + code where all that satisfies a node has another value."""
        self.regression_scope: list[int] = []
        self.excluded: list[int] = []
        for literal, elements in zip(self.literal, self.elements, strict=True):
            if literal:
                variable = self.circuit.variable_index[f"x{abs(literal)}"]
                scope, excluded = 1 << variable, _other_codes(variable, self._code(literal))
            else:
                scope, excluded = sum(self.regression_scope[child] for child in elements[0][1]), -1
                for _, (left, right) in elements:
                    excluded &= self.excluded[left] | self.excluded[right]
            self.regression_scope.append(scope)
            self.excluded.append(excluded)

    def _describe_circuit(self) -> None:
        """`forced` has bit 2·variable + code where a node allows no other value. It prunes most empty pairs."""
        self.forced: list[int] = []
        variable, start, child = (array.tolist() for array in self.circuit.graph[1:4])
        point_start, value = self.circuit.points.start.tolist(), self.circuit.points.value.astype(int).tolist()
        for node, kind in enumerate(self.kind):
            below = [self.forced[each] for each in child[start[node] : start[node + 1]]]
            if kind == LEAF:
                single = point_start[node + 1] - point_start[node] == 1
                forced = single << 2 * variable[node] + value[point_start[node]]
            else:
                forced = sum(below) if kind == PRODUCT else reduce(and_, below)
            self.forced.append(forced)

    def _arrays(self) -> ExpectationPlan:
        variable, value = zip(*self.tests, strict=True)
        left, right, log_weight, score = map(np.array, zip(*self.terms, strict=True))
        regression = self.regression
        scores = np.vstack([np.zeros(regression.outputs), regression.literal_weights, regression.element_weights])
        tests = np.array(variable), np.array(value, np.float64)
        return ExpectationPlan(*tests, np.array(self.start), left, right, log_weight, score, scores)


def _other_codes(variable: int, code: float) -> int:
    return sum(1 << 2 * variable + other for other in (0, 1) if other != code)


def _check_variables(circuit: Circuit, regression: RegressionCircuit) -> None:
    wanted = {variable.name for variable in regression.variables}
    for name in sorted(wanted ^ set(circuit.variable_index)):
        raise IncompatibleCircuits(
            f"Only the {'regression circuit' if name in wanted else 'circuit'} has the variable {name!r}. Both "
            "must be over the same variables, called x1, x2 and so on."
        )
    owner = np.repeat(circuit.graph.variable, np.diff(circuit.points.start))
    beyond = set(owner[(circuit.points.value != 0) & (circuit.points.value != 1)].tolist())
    for index, variable in enumerate(circuit.variables):
        if variable.kind == "continuous" or index in beyond or not set(variable.labels) <= {0, 1}:
            raise IncompatibleCircuits(
                f"A regression circuit takes 0 or 1, but the circuit gives {variable.name!r} other values."
            )
