"""Tables as rows of bits."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from pcdist.circuit.variables import Label, Variable, name_order
from pcdist.errors import InvalidTable, LimitExceeded
from pcdist.table.schema import joint_schema
from pcdist.table.table import Table, listed

MAX_COLUMNS = 5000
"""The mutual information of all pairs is held in memory."""


class Sample(NamedTuple):
    variables: tuple[Variable, ...]
    """In a circuit's order. A bit is the value of an integer, or the index of a label."""
    train: NDArray[np.bool_]
    validation: NDArray[np.bool_] | None

    def with_validation(self, seed: int) -> Self:
        """Unless there are validation rows, a tenth of the training rows become those."""
        if self.validation is not None:
            return self
        held = np.random.default_rng(seed).permutation(len(self.train)) < len(self.train) // 10
        return self._replace(train=self.train[~held], validation=self.train[held])


def two_valued(train: Table, validation: Table | None, known: tuple[Variable, ...] = ()) -> Sample:
    """`known` are the variables of a given structure."""
    if len(train.variables) > MAX_COLUMNS:
        raise LimitExceeded(
            f"The table has {len(train.variables):,} columns, and this learner takes {MAX_COLUMNS:,}."
        )
    names = sorted(train.variable_index, key=name_order)
    tables = [table.select(names) for table in joint_schema([train, validation] if validation else [train])]
    is_bit = np.all([((table.values == 0) | (table.values == 1)).all(axis=0) for table in tables], axis=0)
    variables = tables[0].variables
    if others := [each.name for each, fits in zip(variables, is_bit, strict=True) if not fits or each.labels[2:]]:
        raise InvalidTable(
            f"This learner needs columns that are boolean, 0/1 or have two labels, but there are other values in "
            f"{listed(others)}. Use the learner `jpt`, which takes any column, or `drop` those."
        )
    labels = {variable.name: variable.labels for variable in known}
    variables = tuple(_with_both_values(variable, labels.get(variable.name, ())) for variable in variables)
    train_rows, *others_rows = (table.rows_for(variables) == 1 for table in tables)
    return Sample(variables, train_rows, others_rows[0] if others_rows else None)


def _with_both_values(variable: Variable, known_labels: tuple[Label, ...]) -> Variable:
    """A constant column can take its other value later, if we know what that is."""
    if variable.kind != "symbolic":
        return Variable(variable.name, "integer")
    if all(isinstance(label, bool) for label in variable.labels):
        return replace(variable, labels=(False, True))
    if len(known_labels) == 2 and set(variable.labels) < set(known_labels):
        return replace(variable, labels=known_labels)
    return variable
