"""Regression circuits: functions of 0/1 variables that add up the weights of whatever a row flows through."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from pcdist.circuit.builder import CircuitBuilder
from pcdist.circuit.circuit import Circuit, Floats, Integers
from pcdist.circuit.variables import Variable
from pcdist.computation import State
from pcdist.errors import InvalidFile

STATE_VERSION = 1
_ARRAYS = ("literal", "start", "elements", "literal_weights", "element_weights", "bias")


@dataclass(frozen=True, eq=False, repr=False)
class RegressionCircuit:
    """Literals and decisions, children first and the root last. It never changes.

    Get one from `pcdist.load_regression`. The constructor trusts its arguments.
    """

    literal: Integers
    """For each node: n for xn = 1, −n for xn = 0, and 0 for a decision."""
    start: Integers
    """Node n has the elements `start[n]:start[n + 1]`, of which a row satisfies at most one."""
    elements: Integers
    """For each element: its two children."""
    literal_weights: Floats
    """Nodes by outputs, and 0 for a decision."""
    element_weights: Floats
    bias: Floats

    def __post_init__(self) -> None:
        for name in _ARRAYS:
            getattr(self, name).setflags(write=False)

    def __repr__(self) -> str:
        return f"<RegressionCircuit of {self.nodes} nodes over {len(self.variables)} variables>"

    @property
    def nodes(self) -> int:
        return len(self.literal)

    @property
    def outputs(self) -> int:
        return len(self.bias)

    @cached_property
    def variables(self) -> tuple[Variable, ...]:
        numbers = np.unique(np.abs(self.literal[self.literal != 0]))
        return tuple(Variable(f"x{number}", "integer") for number in numbers)

    @cached_property
    def id(self) -> str:
        """A hash of the content."""
        digest = hashlib.sha256(b"regression")
        for array in (getattr(self, name) for name in _ARRAYS):
            digest.update(str(array.shape).encode())
            digest.update(array.astype(array.dtype.newbyteorder("<"), copy=False).tobytes())
        return digest.hexdigest()[:32]

    @cached_property
    def structure(self) -> Circuit:
        """Its nodes with even weights. A circuit learned on this `structure` suits it for expected predictions."""
        builder, nodes = CircuitBuilder(self.variables), []
        for literal, (first, last) in zip(self.literal.tolist(), pairwise(self.start.tolist()), strict=True):
            if literal:
                nodes.append(builder.discrete(f"x{abs(literal)}", {int(literal > 0): 1.0}))
            else:
                pairs = self.elements[first:last].tolist()
                products = [builder.product([nodes[left], nodes[right]]) for left, right in pairs]
                nodes.append(builder.sum(products, [1 / len(pairs)] * len(pairs)))
        return builder.build(nodes[-1])

    def to_state(self) -> State:
        """Plain arrays, for storage."""
        return {"version": STATE_VERSION} | {name: getattr(self, name) for name in _ARRAYS}

    @classmethod
    def from_state(cls, state: State) -> Self:
        if state["version"] != STATE_VERSION:
            raise InvalidFile(f"A newer pcdist stored this regression circuit, as version {state['version']}.")
        return cls(**{name: np.array(state[name]) for name in _ARRAYS})
