"""Variables, and the order in which every circuit keeps them and their labels."""

import math
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, get_args

from pcdist.errors import InvalidCircuit

Kind = Literal["continuous", "integer", "symbolic"]
Label = bool | int | float | str

LARGEST_INTEGER = 2**53
"""Values are held as floats, which tell integers apart up to here."""


@dataclass(frozen=True)
class Variable:
    """`Variable("x", "continuous")`, `Variable("tries", "integer")` or `Variable("grasp", "symbolic", labels)`.

    In arrays, a label stands as its index in `labels`, which are sorted, so that two variables with the
    same labels are equal.
    """

    name: str
    kind: Kind
    labels: tuple[Label, ...] = ()
    hashed: bool = False
    """The labels are stand-ins for hashes that could not be resolved."""

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name:
            raise InvalidCircuit(f"A variable's name must be text and not empty, but is {self.name!r}.")
        if self.kind not in get_args(Kind):
            raise InvalidCircuit(f"Variable {self.name!r} has the unknown kind {self.kind!r}.")
        if bool(self.labels) != (self.kind == "symbolic"):
            raise InvalidCircuit(f"Variable {self.name!r}: symbolic variables have labels, and no others do.")
        for label in self.labels:
            if not isinstance(label, Label) or (isinstance(label, float) and not math.isfinite(label)):
                raise InvalidCircuit(f"Variable {self.name!r}: label {label!r} is neither text nor a number.")
        if len(set(self.labels)) < len(self.labels):
            raise InvalidCircuit(f"Variable {self.name!r} has the same label twice.")
        ordered = sorted(self.labels, key=lambda label: (isinstance(label, str), label))
        object.__setattr__(self, "labels", tuple(ordered))

    @cached_property
    def label_index(self) -> dict[Label, int]:
        return {label: index for index, label in enumerate(self.labels)}

    def decode(self, value: float) -> Label:
        """What a number in an array stands for."""
        if self.kind == "symbolic":
            return self.labels[int(value)]
        return int(value) if self.kind == "integer" else float(value)


def name_order(name: str) -> tuple[list[str | tuple[int, str]], str]:
    """A sort key that puts x2 before x10."""
    parts = re.split(r"([0-9]+)", name)
    numbers = [part.lstrip("0") for part in parts]
    return [(len(numbers[at]), numbers[at]) if at % 2 else part for at, part in enumerate(parts)], name
