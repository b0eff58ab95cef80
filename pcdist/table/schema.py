"""Gives several tables one schema, so that the circuits learned from them compare."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import compress, permutations

import numpy as np

from pcdist.circuit.circuit import Floats
from pcdist.circuit.renaming import renaming_advice
from pcdist.circuit.variables import Label, Variable
from pcdist.errors import InvalidTable
from pcdist.table.precision import with_one_precision
from pcdist.table.table import RATE, Table, listed

_MOST_WARNINGS = 5


def joint_schema(tables: Sequence[Table], names: Sequence[str] = ()) -> list[Table]:
    """The same rows over equal variables, in the first table's column order.

    A column that is continuous in one table and integer in another becomes continuous, and a symbolic one gets
    the labels of all tables. One without values takes the others' kind. Names that differ only in letter case are
    spelt as in the first table. Errors call the tables by their `names`.
    """
    names = names or [f"table {number}" for number in range(1, len(tables) + 1)]
    tables = list(with_all_topics(tables, names))
    left_out = {name: reason for table in tables for name, reason in table.left_out.items()}
    tables = [_without_empty(table, left_out) for table in tables]
    tables = [
        _with_columns_of(tables[0], table, names[0], name) for table, name in zip(tables, names, strict=True)
    ]
    variables = tuple(_joint_variable(tables, column) for column in range(len(tables[0].variables)))
    retyped = [
        table
        if table.variables == variables
        else replace(table, variables=variables, values=table.rows_for(variables))
        for table in tables
    ]
    return with_one_precision(retyped)


def with_spelling_of(p: Table, q: Table) -> tuple[Table, list[str]]:
    """q with p's label wherever each has its own letter case of it, and warnings. The two have one schema."""
    values, warnings = q.values, list[str]()
    for column, variable in enumerate(q.variables):
        for in_p, in_q in _respelt(variable, p.values[:, column], q.values[:, column]):
            values = values if warnings else values.copy()
            values[values[:, column] == in_q, column] = in_p
            warnings.append(
                f"The column {variable.name!r} has the label {variable.labels[in_p]!r} only in p and "
                f"{variable.labels[in_q]!r} only in q. They count as one."
            )
    return replace(q, values=values), warnings[:_MOST_WARNINGS]


def _respelt(variable: Variable, p: Floats, q: Floats) -> Iterator[tuple[int, int]]:
    """The numbers of p's and q's spelling. A table that has both of them means two things."""
    spellings = defaultdict(list)
    for number, label in enumerate(variable.labels):
        spellings[_folded(str(label))].append(number)
    if len(spellings) == len(variable.labels):
        return
    in_p, in_q = (set(np.unique(side).tolist()) for side in (p, q))
    only_p, only_q = in_p - in_q, in_q - in_p
    for numbers in spellings.values():
        if len(numbers) == 2:
            yield from ((one, other) for one, other in permutations(numbers) if one in only_p and other in only_q)


def with_all_topics(tables: Sequence[Table], names: Sequence[str]) -> Iterator[Table]:
    """A sensor that is dead from the start leaves no trace in a recording. Its rate is 0 and its values missing.

    The names of a recording's columns begin with a slash, also after it was stored or converted.
    """
    recorded = [{name for name in table.variable_index if name.startswith("/")} for table in tables]
    every = sorted(set.union(*recorded)) if recorded and set.intersection(*recorded) else []
    for table, own in zip(_with_rate_warnings(tables, names), recorded, strict=True):
        known = {_folded(name) for name in own}
        if not (absent := [name for name in every if _folded(name) not in known]):
            yield table
            continue
        rates = [name.endswith(RATE) for name in absent]
        added = np.broadcast_to(np.where(rates, 0, np.nan), (table.rows, len(absent)))
        warnings = table.warnings
        if topics := [name.removesuffix(RATE) for name in compress(absent, rates)]:
            other = next(name for name, each in zip(names, recorded, strict=True) if topics[0] + RATE in each)
            warnings += (f"There is no topic {listed(topics)}, unlike in {other}. To ignore that, pick `topics`.",)
        variables = (*table.variables, *(Variable(name, "continuous") for name in absent))
        left_out = {name: reason for name, reason in table.left_out.items() if name not in absent}
        values = np.hstack([table.values, added])
        yield replace(table, variables=variables, values=values, warnings=warnings, left_out=left_out)


def _with_rate_warnings(tables: Sequence[Table], names: Sequence[str]) -> Iterator[Table]:
    """Recordings that were made into tables one by one may have got different rates of rows."""
    for table in tables:
        own, first = table.row_rate, tables[0].row_rate
        if not own or not first or own == first:
            yield table
            continue
        warning = (
            f"Its rows come at {own:g} a second, and those of {names[0]} at {first:g}, so its columns may seem to "
            f"move faster or slower. Read it again with the `rate` {first:g}."
        )
        yield replace(table, warnings=tuple(dict.fromkeys([*table.warnings, warning])))


def _without_empty(table: Table, left_out: Mapping[str, str]) -> Table:
    """An empty column cannot show that it is one of dates, as another table's does."""
    names = table.variable_index
    empty = {name: reason for name, reason in left_out.items() if name in names and _is_empty(table, names[name])}
    if not 0 < len(empty) < len(names):
        return table
    return replace(
        table.select([name for name in names if name not in empty]), left_out={**table.left_out, **empty}
    )


def _is_empty(table: Table, column: int) -> bool:
    """A table without rows is an outline of kinds."""
    values = table.values[:, column]
    return bool(table.rows and np.isnan(values[0]) and np.isnan(values).all())


def _with_columns_of(first: Table, table: Table, first_name: str, own_name: str) -> Table:
    if list(table.variable_index) == list(first.variable_index):
        return table
    unmatched = {_folded(name): name for name in first.variable_index if name not in table.variable_index}
    variables = tuple(
        variable
        if variable.name in first.variable_index
        else replace(variable, name=unmatched.pop(_folded(variable.name), variable.name))
        for variable in table.variables
    )
    names = {variable.name for variable in variables}
    if names != set(first.variable_index):
        sides = ((first_name, set(first.variable_index) - names), (own_name, names - set(first.variable_index)))
        extras = "; ".join(f"only {side} has {listed(sorted(extra))}" for side, extra in sides if extra)
        extras += f", unlike {own_name}" if names < set(first.variable_index) else ""
        only = [
            [name for name in order if name in extra]
            for order, (_, extra) in zip((first.variable_index, table.variable_index), sides, strict=True)
        ]
        advice = renaming_advice(only[0], only[1], in_order=len(only[1]) == len(names)) if own_name == "q" else ""
        advice = advice or "Give them the same names. "
        raise InvalidTable(f"The tables have different columns: {extras}. {advice}Or `drop` those columns.")
    renamed = {old.name: new.name for old, new in zip(table.variables, variables, strict=True)}
    declared = frozenset(renamed[name] for name in table.declared)
    return replace(table, variables=variables, declared=declared).select(list(first.variable_index))


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()


def _joint_variable(tables: Sequence[Table], column: int) -> Variable:
    tables = [table for table in tables if not _is_empty(table, column)] or tables
    variables = [table.variables[column] for table in tables]
    name, kinds = variables[0].name, {variable.kind for variable in variables}
    words = [label for variable in variables for label in variable.labels if isinstance(label, str)]
    if "continuous" in kinds and words:
        raise InvalidTable(
            f"Column {name!r} holds numbers in one table, but text such as {words[0]!r} in another. "
            "Mend it, give it one of the `kinds` in both, or `drop` it."
        )
    if "symbolic" not in kinds or "continuous" in kinds:
        return Variable(name, "continuous" if "continuous" in kinds else "integer")
    labels = dict.fromkeys(label for table in tables for label in _labels(table, column))
    if words:
        # Among words, the 1 or the true of one file is the text that another file has for it.
        known = {word.casefold(): word for word in words}
        labels = dict.fromkeys(
            label if isinstance(label, str) else known.get(str(label).casefold(), str(label)) for label in labels
        )
    return Variable(name, "symbolic", tuple(labels))


def _labels(table: Table, column: int) -> Sequence[Label]:
    variable, values = table.variables[column], table.values[:, column]
    return variable.labels or [variable.decode(value) for value in np.unique(values[np.isfinite(values)])]
