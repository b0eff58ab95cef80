"""Joins the files of one log into one table."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import accumulate
from statistics import median

import numpy as np

from pcdist.circuit.circuit import Floats
from pcdist.circuit.variables import Variable
from pcdist.errors import InvalidTable, blaming
from pcdist.formats.limits import Limits
from pcdist.formats.tables.cells import Cells
from pcdist.formats.tables.options import TableOptions
from pcdist.formats.tables.typed import few_warnings, table_with_gaps, without_gaps
from pcdist.table.schema import joint_schema
from pcdist.table.table import Table, TopicSummary

_ELEMENT = re.compile(r"\[\d+\]")


def joined_table(files: Iterable[tuple[str, Cells]], options: TableOptions, limits: Limits) -> Table:
    """Each file is typed alone, since each may be saved in its own way. One without rows is passed over."""
    names, tables, places, warnings, rows = [], [], [], [], 0
    for name, cells in files:
        if not cells.rows:
            warnings.append(f"{name} has no rows.")
            continue
        with blaming(name):
            tables.append(table_with_gaps(cells, options, limits))
        names.append(name)
        places.append(cells._replace(columns=()).place)
        limits.check_shape(rows := rows + cells.rows, len(tables[-1].variables))
    if not tables:
        raise InvalidTable("The table is empty: none of its files has rows.")
    tables = joint_schema(_with_all_elements(tables, limits), names)
    offsets = [0, *accumulate(table.rows for table in tables[:-1])]
    named = list(zip(names, tables, strict=True))
    starts = [at + start for at, table in zip(offsets, tables, strict=True) for start in table.file_starts or [0]]
    joined = Table(
        tables[0].variables,
        np.concatenate([table.values for table in tables]),
        few_warnings([*warnings, *_warnings(named)]),
        {column: reason for table in tables for column, reason in table.left_out.items()},
        frozenset(column for table in tables for column in table.declared),
        tuple(starts) if len(starts) > 1 else (),
        {column: f"{name}, {gap}" for name, table in named[::-1] for column, gap in table.first_gaps.items()},
        _topics(tables),
        _times(tables),
    )

    def place(row: int) -> str:
        file = bisect_right(offsets, row) - 1
        return f"{names[file]}, {places[file](row - offsets[file])}"

    return without_gaps(joined, place) if options.drop_missing else joined


def _times(tables: list[Table]) -> tuple[str, Floats] | None:
    name = next((table.times[0] for table in tables if table.times), None)
    if name is None:
        return None
    return name, np.concatenate([each.times[1] if each.times else np.full(each.rows, np.nan) for each in tables])


def _topics(tables: list[Table]) -> tuple[TopicSummary, ...]:
    by_name = defaultdict(list)
    for topic in sorted(topic for table in tables for topic in table.topics):
        by_name[topic.name].append(topic)
    return tuple(
        own[0]._replace(messages=sum(each.messages for each in own), rate=median(each.rate for each in own))
        for own in by_name.values()
    )


def _warnings(named: list[tuple[str, Table]]) -> list[str]:
    files: dict[str, list[str]] = {}
    for name, table in named:
        for warning in table.warnings:
            files.setdefault(warning, []).append(name)
    return [
        warning if len(names) == len(named) else f"In {names[0]}{' and others' * (len(names) > 1)}: {warning}"
        for warning, names in files.items()
    ]


def _with_all_elements(tables: list[Table], limits: Limits) -> list[Table]:
    """A vector may be longer in one file than in another, or always empty. The other lacks those elements."""
    elements = dict.fromkeys(name for table in tables for name in table.variable_index if _ELEMENT.search(name))
    vectors = {name.partition("[")[0] for name in elements}
    limits.check_shape(sum(table.rows for table in tables), len(elements))
    padded = []
    for table in tables:
        own = {name.partition("[")[0] for name in table.variable_index}
        absent = [name for name in elements if name not in table.variable_index and name.partition("[")[0] in own]
        if absent:
            variables = (*table.variables, *(Variable(name, "continuous") for name in absent))
            values = np.pad(table.values, ((0, 0), (0, len(absent))), constant_values=np.nan)
            empty = {name for name, at in table.variable_index.items() if np.isnan(values[:, at]).all()} & vectors
            table = replace(table, variables=variables, values=values)
            table = table.select([name for name in table.variable_index if name not in empty])
        padded.append(table)
    return padded
