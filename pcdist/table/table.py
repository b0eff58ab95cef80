"""The Table: typed rows, as the learners take them."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pcdist.circuit.circuit import Floats
from pcdist.circuit.variables import Label, Variable
from pcdist.errors import InvalidTable


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """At least one row, without missing cells. It never changes.

    Get one from `pcdist.load_table` or `pcdist.as_table`. The constructor trusts its arguments.
    """

    variables: tuple[Variable, ...]
    """In the order of the file's columns."""
    values: Floats
    """Rows by columns, all finite. A label stands as its index."""
    warnings: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        self.values.setflags(write=False)

    def __repr__(self) -> str:
        return f"<Table of {self.rows} rows by {len(self.variables)} columns>"

    @property
    def rows(self) -> int:
        return len(self.values)

    @cached_property
    def variable_index(self) -> dict[str, int]:
        return {variable.name: index for index, variable in enumerate(self.variables)}

    @cached_property
    def id(self) -> str:
        """A hash of the content, whatever file it came from."""
        variables = [[each.name, each.kind, each.labels] for each in self.variables]
        digest = hashlib.sha256(json.dumps(["table", variables]).encode())
        digest.update(np.ascontiguousarray(self.values, "<f8").data)
        return digest.hexdigest()[:32]

    def column_numbers(self, names: Sequence[str]) -> list[int]:
        if missing := [name for name in names if name not in self.variable_index]:
            causes = [warning for warning in self.warnings if repr(missing[0]) in warning]
            raise no_such_columns(missing, list(self.variable_index), causes)
        return [self.variable_index[name] for name in names]

    def select(self, names: Sequence[str]) -> Self:
        """These columns, in this order."""
        columns = self.column_numbers(names)
        if columns == list(range(len(self.variables))):
            return self
        variables = tuple(self.variables[column] for column in columns)
        return replace(self, variables=variables, values=self.values.take(columns, axis=1))

    def take(self, rows: NDArray[Any] | slice) -> Self:
        """These rows. The variables keep all their labels."""
        return replace(self, values=self.values[rows])

    def rows_for(self, variables: Sequence[Variable]) -> Floats:
        """The rows in the order and label numbering of `variables`, such as a circuit's, as a new array.

        A label that its variable lacks becomes -1, where no leaf has mass. Other columns are left out.
        """
        columns = self.column_numbers([variable.name for variable in variables])
        rows = self.values.take(columns, axis=1)
        for at, (column, wanted) in enumerate(zip(columns, variables, strict=True)):
            own = self.variables[column]
            if own.labels != wanted.labels:
                rows[:, at] = _translated(rows[:, at], own, wanted)
        return rows


def listed(names: Sequence[Label], most: int = 10) -> str:
    shown = ", ".join(repr(name) for name in names[:most])
    return shown + (f" and {len(names) - most} more" if len(names) > most else "")


def no_such_columns(missing: Sequence[str], present: Sequence[str], causes: Sequence[str] = ()) -> InvalidTable:
    sentences = [f"The table has no column {listed(missing)}.", *causes, f"Its columns are {listed(present)}."]
    return InvalidTable(" ".join(sentences))


def _translated(column: Floats, own: Variable, wanted: Variable) -> Floats:
    distinct, position = np.unique(column, return_inverse=True)
    cells = [own.decode(value) for value in distinct]
    if wanted.kind == "symbolic":
        # One file may hold "1" or "true" among words, where another holds only numbers or booleans.
        index = wanted.label_index
        by_text = {str(label).casefold(): at for label, at in index.items()}
        has_words = isinstance(wanted.labels[-1], str)
        found = [
            index.get(cell, -1 if isinstance(cell, str) and has_words else by_text.get(str(cell).casefold(), -1))
            for cell in cells
        ]
        return np.array(found, np.float64)[position]
    if words := [cell for cell in cells if isinstance(cell, str)]:
        raise InvalidTable(f"Column {own.name!r} holds text such as {words[0]!r}, but must be {wanted.kind}.")
    return np.array(cells, np.float64)[position]
