"""Turns the values that users give into the numbers that arrays hold."""

import enum
import math
import reprlib
from typing import Any

import numpy as np

from pcdist.circuit.circuit import Circuit
from pcdist.circuit.variables import LARGEST_INTEGER, Label, Variable
from pcdist.errors import InvalidQuery
from pcdist.table.table import listed


def find_variable(circuit: Circuit, name: Any) -> int:
    if not isinstance(name, str) or name not in circuit.variable_index:
        known = listed([variable.name for variable in circuit.variables])
        raise InvalidQuery(f"There is no variable {reprlib.repr(name)}. The circuit has {known}.")
    return circuit.variable_index[name]


def encode(variable: Variable, value: Any) -> float:
    """The inverse of `Variable.decode`. Text never stands for a number; true and false may stand for 1 and 0."""
    value = plain(value)
    if variable.kind == "symbolic":
        return _label_number(variable, value)
    if variable.kind == "integer" and isinstance(value, bool):
        return float(value)
    result = number(variable, value)
    if variable.kind == "integer" and not (abs(value) <= LARGEST_INTEGER and result.is_integer()):
        raise InvalidQuery(f"{variable.name!r} takes whole numbers within ±2^53, not {result}.")
    if math.isinf(result):
        raise InvalidQuery(f"A value of {variable.name!r} must be finite.")
    return result


def number(variable: Variable, value: Any) -> float:
    """A number on a variable's axis, which may be infinite."""
    value = plain(value)
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise InvalidQuery(f"{variable.name!r} is {variable.kind} and takes numbers, not {reprlib.repr(value)}.")
    if value != value:
        raise InvalidQuery(f"A value of {variable.name!r} is NaN. Leave the variable out to allow any value.")
    try:
        return float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def plain(value: Any) -> Any:
    if isinstance(value, enum.Enum) and not isinstance(value, Label):
        return value.name
    return value.item() if isinstance(value, np.generic) else value


def _label_number(variable: Variable, value: Any) -> float:
    known = isinstance(value, Label) and value in variable.label_index
    if known and isinstance(value, bool):
        known = all(label in (0, 1) or isinstance(label, str) for label in variable.labels)
    if not known and isinstance(value, int):
        # A network's states are text, also where they are spelt TRUE or 1.
        spelt = [at for at, label in enumerate(variable.labels) if str(label).lower() == str(value).lower()]
        if len(spelt) == 1:
            return float(spelt[0])
    if not known:
        hint = " They stand in for hashes: load the circuit with `label_hashes`." if variable.hashed else ""
        raise InvalidQuery(
            f"{variable.name!r} has no label {reprlib.repr(value)}. "
            f"Its labels are {listed(variable.labels)}.{hint}"
        )
    return float(variable.label_index[value])
