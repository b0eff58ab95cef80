"""Text that repeats but for its numbers is a label, such as "grasp failed at #"."""

import re
from collections.abc import Container, Sequence
from dataclasses import replace

import numpy as np

from pcdist.circuit.variables import Variable
from pcdist.table.table import Table

_NUMBER = re.compile(r"[-+]?(0x[0-9a-f]+|[0-9a-f-]{8,}\b(?<=[0-9a-f])|[0-9]+(\.[0-9]+)?(e[-+]?[0-9]+)?)", re.I)
_CALENDAR = re.compile(r"\b(mon|tue|wed|thu|fri|sat|sun|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\b", re.I)
_SINGLE_SHARE, _FEWEST_SINGLES = 0.1, 20
"""A column is free text if this many of its rows have a label of their own."""


def with_messages_as_labels(tables: Sequence[Table], kept: Container[str | None] = ()) -> list[Table]:
    """The tables have one schema. The columns `kept` stay as they are."""
    variables, values = list(tables[0].variables), [table.values for table in tables]
    for column, variable in enumerate(variables):
        if len(variable.labels) < _FEWEST_SINGLES or variable.name in kept:
            continue
        present = [np.isfinite(table.values[:, column]) for table in tables]
        codes = [table.values[rows, column].astype(int) for table, rows in zip(tables, present, strict=True)]
        if templates := _templates(variable, [np.bincount(own, minlength=len(variable.labels)) for own in codes]):
            variables[column] = Variable(variable.name, "symbolic", tuple(set(templates)))
            recoded = np.array([variables[column].label_index[template] for template in templates])
            values = [own if own.flags.writeable else own.copy() for own in values]
            for own, rows, own_codes in zip(values, present, codes, strict=True):
                own[rows, column] = recoded[own_codes]
    if tuple(variables) == tables[0].variables:
        return list(tables)
    return [
        replace(table, variables=tuple(variables), values=own) for table, own in zip(tables, values, strict=True)
    ]


def _templates(variable: Variable, counts: list[np.ndarray]) -> list[str]:
    """One for each label, if they are messages. `counts` are each table's rows by label."""
    pooled = np.sum(counts, axis=0)
    if (singles := int((pooled == 1).sum())) < max(_SINGLE_SHARE * pooled.sum(), _FEWEST_SINGLES):
        return []
    templates = [_CALENDAR.sub("#", _NUMBER.sub("#", str(label))) for label in variable.labels]
    distinct, position = np.unique(np.array(templates, object), return_inverse=True)
    # Ids and file names repeat but for their numbers too, with one stem in a log. Sentences have several words.
    is_shared = np.all([np.bincount(position, own) > 0 for own in counts], axis=0)
    is_worded = np.array([bool(re.search(r"[^\W\d_]{3}", each)) for each in distinct])
    is_sentence = is_worded & [" " in each for each in distinct]
    return templates if 1 < len(distinct) <= singles / 4 and (is_sentence | is_worded & is_shared).any() else []
