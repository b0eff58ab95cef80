"""Makes a Circuit from nodes given one by one, and is the one place where a graph is validated."""

import math
import operator
import sys
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, repeat, zip_longest

import numpy as np
from numpy.typing import ArrayLike

from pcdist.circuit.assembly import FlatEnds, Node, assemble
from pcdist.circuit.circuit import LEAF, PRODUCT, SUM, Circuit
from pcdist.circuit.leaves import CLOSED, Interval, Leaf, Point, check_weight, checked_leaf
from pcdist.circuit.multivariate import checked_moments
from pcdist.circuit.variables import LARGEST_INTEGER, Label, Variable, name_order
from pcdist.errors import InvalidCircuit

Name = str | int | None
"""What a file calls a node, for messages. By default it is the node's number."""

MASS_TOLERANCE = 1e-5
SMALLEST = math.ulp(0.0)
_UNIT_INTERVALS = [Leaf((), [Interval(0.0, 1.0, closed=closed)]) for closed in range(CLOSED + 1)]


class CircuitBuilder:
    """Add children before their parents. Each method returns the new node's number.

        builder = CircuitBuilder([Variable("x", "continuous"), Variable("grasp", "symbolic", ("top", "left"))])
        x = builder.sum([builder.uniform("x", 0, 1), builder.gaussian("x", 3, 0.5)], [0.2, 0.8])
        circuit = builder.build(builder.product([x, builder.discrete("grasp", {"top": 0.9, "left": 0.1})]))

    Weights need not add up to 1: the circuit is the function that they define, scaled to mass 1.
    """

    def __init__(self, variables: Iterable[Variable], *, rounding: float = 1e-15) -> None:
        """Weights that add up to 1 within `rounding` are kept to the last digit."""
        self._rounding = rounding
        self._variables: list[Variable] = []
        self._index: dict[str, int] = {}
        self._nodes: list[Node] = []
        self._flat_ends = FlatEnds([], [])
        self._scopes: list[int] = []
        self._leaf_scopes: list[int] = []
        self._product_scopes: dict[int, int] = {}
        self._log_masses: list[float] = []
        for variable in sorted(variables, key=lambda variable: name_order(variable.name)):
            self.declare(variable)

    @property
    def variables(self) -> tuple[Variable, ...]:
        return tuple(self._variables)

    def declare(self, variable: Variable) -> None:
        """Add a variable, for files that name theirs only as they go."""
        if variable.name in self._index:
            raise InvalidCircuit(f"Two variables are called {variable.name!r}.")
        self._index[variable.name] = len(self._variables)
        self._leaf_scopes.append(1 << len(self._variables))
        self._variables.append(variable)

    def variable(self, variable: str, *, name: Name = None) -> Variable:
        return self._variables[self._variable(variable, name)]

    def uniform(
        self, variable: str, lower: float, upper: float, *, closed: int = CLOSED, name: Name = None
    ) -> int:
        return self.uniforms(variable, [(lower, upper)], closed=closed, names=[name])[0]

    def uniforms(
        self,
        variable: str,
        ends: Sequence[tuple[float, float]],
        *,
        closed: int = CLOSED,
        names: Sequence[Name] = (),
    ) -> Sequence[int]:
        """A uniform leaf for each pair of ends. They are most of a learned tree, and quicker to add together."""
        index, first = self._variable(variable, names[0] if names else None), len(self._nodes)
        if self._variables[index].kind != "continuous" or not all(0 < up - low < math.inf for low, up in ends):
            return [
                self.leaf(variable, intervals=[Interval(lower, upper, closed=closed)], name=name)
                for (lower, upper), name in zip_longest(ends, names)
            ]
        self._flat_ends.nodes.extend(range(first, first + len(ends)))
        self._flat_ends.ends.extend(chain.from_iterable(ends))
        self._nodes += repeat(Node(LEAF, (), (), index, _UNIT_INTERVALS[closed & CLOSED]), len(ends))
        self._scopes += repeat(self._leaf_scopes[index], len(ends))
        self._log_masses += repeat(0.0, len(ends))
        return range(first, len(self._nodes))

    def dirac(self, variable: str, location: float, *, name: Name = None) -> int:
        return self.leaf(variable, points=[Point(location, 1.0)], name=name)

    def gaussian(
        self,
        variable: str,
        location: float,
        scale: float,
        *,
        lower: float = -math.inf,
        upper: float = math.inf,
        closed: int = CLOSED,
        name: Name = None,
    ) -> int:
        """`scale` is the standard deviation. With `lower` or `upper`, the Gaussian is truncated."""
        if not scale > 0:
            raise self._fault(name, f"a Gaussian's scale must be positive, but is {scale}")
        return self.leaf(variable, intervals=[Interval(lower, upper, 1.0, location, scale, closed)], name=name)

    def multivariate_gaussian(
        self, variables: Sequence[str], mean: ArrayLike, covariance: ArrayLike, *, name: Name = None
    ) -> int:
        """`mean` and the rows and columns of `covariance` are in the order of `variables`."""
        if isinstance(variables, str) or not len(variables) or len(set(variables)) < len(variables):
            raise self._fault(name, "a multivariate Gaussian needs a list of variables, each of them once")
        try:
            means, matrix = checked_moments(variables, mean, covariance)
        except InvalidCircuit as error:
            raise self._fault(name, str(error)) from None
        order = sorted(range(len(variables)), key=lambda at: name_order(variables[at]))
        leaves = [self.gaussian(variables[at], means[at], math.sqrt(matrix[at, at]), name=name) for at in order]
        if len(leaves) == 1:
            return leaves[0]
        node = self.product(leaves, name=name)
        self._nodes[node] = self._nodes[node]._replace(covariance=matrix[np.ix_(order, order)])
        return node

    def discrete(self, variable: str, probabilities: Mapping[Label, float], *, name: Name = None) -> int:
        """The keys are labels, or the values of an integer or continuous variable."""
        described = self.variable(variable, name=name)
        largest = sys.float_info.max if described.kind == "continuous" else LARGEST_INTEGER
        points = []
        for value, probability in probabilities.items():
            if described.kind == "symbolic" and value in described.label_index:
                points.append(Point(described.label_index[value], probability))
            elif described.kind == "symbolic" or isinstance(value, str) or abs(value) > largest:
                raise self._fault(name, f"{value!r} is no value of the {described.kind} variable {variable!r}")
            else:
                points.append(Point(value, probability))
        return self.leaf(variable, points=points, name=name)

    def leaf(
        self,
        variable: str,
        points: Iterable[Point] = (),
        intervals: Iterable[Interval] = (),
        *,
        name: Name = None,
    ) -> int:
        """Any table of pieces. A point of a symbolic variable lies at its label's index."""
        index = self._variable(variable, name)
        try:
            leaf = checked_leaf(self._variables[index], points, intervals)
        except InvalidCircuit as error:
            raise self._fault(name, str(error)) from None
        masses = [point.mass for point in leaf.points] + [interval.mass for interval in leaf.intervals]
        shares, log_mass = _normalise(masses, [0.0] * len(masses), self._rounding)
        if shares is not masses:
            remaining = iter(shares)
            leaf = Leaf(
                [point._replace(mass=next(remaining)) for point in leaf.points],
                [interval._replace(mass=next(remaining)) for interval in leaf.intervals],
            )
        return self._add(Node(LEAF, (), (), index, leaf), self._leaf_scopes[index], log_mass)

    def sum(self, children: Sequence[int], weights: Sequence[float], *, name: Name = None) -> int:
        scope = self._common_scope(children, weights, name)
        try:
            for weight in weights:
                check_weight(weight, "weight")
        except InvalidCircuit as error:
            raise self._fault(name, str(error)) from None
        return self._add_sum(children, weights, [0.0] * len(children), scope)

    def log_sum(self, children: Sequence[int], log_weights: Sequence[float], *, name: Name = None) -> int:
        """A sum whose weights are given as their natural logarithms."""
        scope = self._common_scope(children, log_weights, name)
        for log_weight in log_weights:
            if not log_weight < math.inf:
                spelt = "NaN" if math.isnan(log_weight) else "infinite"
                raise self._fault(name, f"a log weight is {spelt}")
        return self._add_sum(children, [1.0] * len(children), log_weights, scope)

    def product(self, children: Sequence[int], *, name: Name = None) -> int:
        self._check_children(children, name)
        scope, log_mass = 0, 0.0
        for child in children:
            if shared := scope & self._scopes[child]:
                raise self._fault(
                    name, f"the product is not decomposable: two children share {self._names(shared)}"
                )
            scope |= self._scopes[child]
            log_mass += self._log_masses[child]
        # Nodes over the same variables share one number, which has a bit for each variable.
        scope = self._product_scopes.setdefault(scope, scope)
        return self._add(Node(PRODUCT, list(children), [1.0] * len(children)), scope, log_mass)

    def log_mass(self, node: int) -> float:
        """The logarithm of a node's total mass, before it is scaled to 1."""
        return self._log_masses[node]

    def build(self, root: int, *, warnings: Iterable[str] = (), expect_mass_one: bool = True) -> Circuit:
        """The circuit below `root`, over the variables that occur there, without branches of weight 0."""
        log_mass = self._log_masses[root]
        if not math.isfinite(log_mass):
            raise InvalidCircuit("The circuit's total mass is 0 or infinite, so it is no distribution.")
        notes = list(warnings)
        if expect_mass_one and abs(log_mass) > MASS_TOLERANCE:
            mass = f"{math.exp(log_mass):.6g}" if abs(log_mass) < 700 else f"exp({log_mass:.6g})"
            notes.append(f"The circuit's total mass was {mass}; it has been scaled to 1.")
        return assemble(self.variables, self._nodes, root, tuple(notes), self._flat_ends)

    def _add_sum(
        self, children: Sequence[int], weights: Sequence[float], log_factors: Sequence[float], scope: int
    ) -> int:
        logs = [factor + self._log_masses[child] for child, factor in zip(children, log_factors, strict=True)]
        if not (all(weights) and min(logs) > -math.inf):
            kept = [at for at, log in enumerate(logs) if weights[at] and log > -math.inf]
            children, weights = [children[at] for at in kept], [weights[at] for at in kept]
            logs = [logs[at] for at in kept]
        shares, log_mass = _normalise(list(weights), logs, self._rounding)
        return self._add(Node(SUM, list(children), shares), scope, log_mass)

    def _add(self, node: Node, scope: int, log_mass: float) -> int:
        self._nodes.append(node)
        self._scopes.append(scope)
        self._log_masses.append(log_mass)
        return len(self._nodes) - 1

    def _common_scope(self, children: Sequence[int], weights: Sequence[float], name: Name) -> int:
        self._check_children(children, name)
        if len(weights) != len(children):
            raise self._fault(name, f"the sum has {len(children)} children but {len(weights)} weights")
        scope = self._scopes[children[0]]
        for child in children:
            if self._scopes[child] != scope:
                differing = self._names(scope ^ self._scopes[child])
                raise self._fault(name, f"the sum is not smooth: only some of its children cover {differing}")
        return scope

    def _check_children(self, children: Sequence[int], name: Name) -> None:
        if not len(children):
            raise self._fault(name, "a sum or a product needs at least one child")
        if min(children) < 0 or max(children) >= len(self._nodes):
            raise self._fault(name, "a child has not been added yet")

    def _variable(self, variable: str, name: Name) -> int:
        if variable not in self._index:
            raise self._fault(name, f"the variable {variable!r} is not declared")
        return self._index[variable]

    def _names(self, scope: int) -> str:
        names = [repr(variable.name) for index, variable in enumerate(self.variables) if scope >> index & 1]
        return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")

    def _fault(self, name: Name, cause: str) -> InvalidCircuit:
        return InvalidCircuit(f"At node {len(self._nodes) if name is None else name}: {cause}.")


def _normalise(weights: list[float], log_factors: list[float], rounding: float) -> tuple[list[float], float]:
    """The shares of weight × exp(log factor) in their total, and the logarithm of that total.

    Shares that add up to 1 within rounding stay as they are, so that a circuit that is saved and read again
    keeps its id. A share too small for a float becomes the smallest one, which keeps the support.
    """
    if not weights:
        return weights, -math.inf
    scaled, offset = any(log_factors), 0.0
    if not scaled and max(weights) < 2 and abs(math.fsum(weights) - 1) < rounding:
        return weights, 0.0
    if scaled or not 1e-260 < max(weights) < 1e260:
        logs = list(map(operator.add, map(math.log, weights), log_factors))
        offset = max(logs)
        weights = [math.exp(log - offset) for log in logs]
    total = math.fsum(weights)
    return [weight / total or SMALLEST for weight in weights], offset + math.log(total)
