"""Two tables as one pool of rows, in the columns that say something about their sources."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pcdist.analysis.sources.bookkeeping import bookkeeping, episode_column
from pcdist.circuit.builder import CircuitBuilder
from pcdist.circuit.circuit import Circuit, Floats, Integers
from pcdist.circuit.pair_warnings import label_warning
from pcdist.circuit.variables import Variable, name_order
from pcdist.distance.options import ScopeOptions
from pcdist.errors import InvalidInput, InvalidQuery, InvalidTable
from pcdist.queries.events import event_boxes, event_maps
from pcdist.queries.value_sets import AFTER, BEFORE
from pcdist.table.schema import joint_schema
from pcdist.table.table import OWN_VALUES, Table

ROUNDING = 1e-12
"""Values of a column with few values that are this close, relatively, are one."""
_FEW_VALUES, _EXAMINED_ROWS = 64, 2000


class Logs:
    """Rows are numbered through, p's first. The tables are not copied, since they may fill half the memory."""

    def __init__(self, p: Table, q: Table, scope: ScopeOptions, group: str | None = None) -> None:
        self.warnings = [
            f"{side}: {each}"
            for side, table in (("p", p), ("q", q))
            for each in table.warnings
            if not each.endswith(OWN_VALUES)
        ]
        self._scope, declared = scope, p.declared | q.declared
        self.p, self.q = joint_schema([for_side(p, q, scope), for_side(q, p, scope)], ("p", "q"))
        self.group_is_named = group is not None
        self.group = group or episode_column(self.p, self.q)
        """The column that tells episodes apart."""
        if group:
            self.p.column_numbers([group])
            if group in (scope.variables or ()):
                raise InvalidInput(f"The `group` column {group!r} is left out of the comparison; compare others.")
        reasons = bookkeeping(self.p, self.q) | self._empty()
        reasons |= {self.group: "tells the episodes apart"} if self.group else {}
        kept = declared - {group} | set(scope.variables or ())
        self.left_out = {**self.p.left_out, **self.q.left_out} | {
            name: reasons[name] for name in reasons if name not in kept
        }
        names = set(scope.variables or self.p.variable_index.keys() - self.left_out.keys())
        if not names:
            reasons_given = "; ".join(f"{name!r} is left out ({why})" for name, why in self.left_out.items())
            raise InvalidTable(f"No column is left to compare: {reasons_given}. To keep one, name it in `kinds`.")
        self._columns = np.array(self.p.column_numbers(sorted(names, key=name_order)))
        self.variables = tuple(self.p.variables[column] for column in self._columns)
        self.chosen = np.concatenate([self._given(side) for side in "pq"])
        """For each row, whether `given` holds."""

    def rows(self, rows: Integers, columns: Sequence[int] | Integers) -> Floats:
        """Columns by rows. `rows` has p's before q's."""
        own, first = self._columns[columns], np.count_nonzero(rows < self.p.rows)
        values = np.empty((len(own), len(rows)))
        for table, part, offset in ((self.p, slice(first), 0), (self.q, slice(first, None), self.p.rows)):
            values[:, part] = table.values[np.ix_(rows[part] - offset, own)].T
        for at, column in enumerate(columns):
            for value, same in self._roundings[column]:
                values[at, values[at] == value] = same
        return values

    def sides(self, column: int) -> tuple[Floats, Floats]:
        """All of one column, in p and in q."""
        values = self.rows(np.arange(len(self.chosen)), [column])[0]
        return values[: self.p.rows], values[self.p.rows :]

    def label_warnings(self) -> Iterator[str]:
        """Words that the tables do not share may be two spellings."""
        for column, variable in enumerate(self.variables):
            if variable.labels and isinstance(variable.labels[-1], str):
                p, q = (
                    set(map(variable.decode, np.unique(side[np.isfinite(side)]))) for side in self.sides(column)
                )
                if warning := label_warning(variable.name, p, q):
                    yield warning

    @cached_property
    def has_gaps(self) -> NDArray[np.bool_]:
        """For each column, whether a cell is missing or infinite."""
        whole = [np.isfinite(table.values).all(axis=0) for table in (self.p, self.q)]
        return ~np.logical_and(whole[0], whole[1])[self._columns]

    @cached_property
    def _roundings(self) -> list[list[tuple[float, float]]]:
        """For each column, the values that are another but for rounding, as 0.1 + 0.2 is 0.3."""
        heads = [table.values[:: 1 + table.rows // _EXAMINED_ROWS, self._columns] for table in (self.p, self.q)]
        return [_roundings(np.unique(column[np.isfinite(column)])) for column in np.concatenate(heads).T]

    def _empty(self) -> dict[str, str]:
        empty = np.isnan(self.p.values).all(axis=0) & np.isnan(self.q.values).all(axis=0)
        return {self.p.variables[column].name: "empty in both tables" for column in np.flatnonzero(empty)}

    def _given(self, side: str) -> NDArray[np.bool_]:
        table: Table = getattr(self, side)
        if self._scope.given is None:
            return np.ones(table.rows, bool)
        circuit, chosen = stand_in(table.variables), np.zeros(table.rows, bool)
        for box in event_boxes(circuit, self._scope.given):
            inside = np.ones(table.rows, bool)
            for variable, spans in box.items():
                values = table.values[:, table.variable_index[circuit.variables[variable].name]]
                inside &= np.logical_or.reduce(
                    [
                        (values >= start if from_side == BEFORE else values > start)
                        & (values <= end if to_side == AFTER else values < end)
                        for (start, from_side), (end, to_side) in spans
                    ]
                )
            chosen |= inside
        if not chosen.any():
            raise InvalidQuery(f"In {side}: `given` holds in no row. For a continuous column, give a range.")
        return chosen


def stand_in(variables: Sequence[Variable]) -> Circuit:
    """Any circuit over these variables, against which an event can be read."""
    builder = CircuitBuilder(variables)
    leaves = [
        builder.uniform(each.name, 0, 1)
        if each.kind == "continuous"
        else builder.discrete(each.name, {each.decode(0): 1.0})
        for each in variables
    ]
    return builder.build(builder.product(leaves))


def named_in(scope: ScopeOptions) -> list[str]:
    """The variables that a scope speaks of."""
    events = [] if scope.given is None else event_maps(scope.given)
    return list(dict.fromkeys([*(scope.variables or ()), *(name for event in events for name in event)]))


def for_side(table: Table, other: Table | Circuit, scope: ScopeOptions) -> Table:
    """Without the columns that the other side lacks, if they would not be compared anyway."""
    known = {name.casefold() for name in other.variable_index} | {name.casefold() for name in named_in(scope)}
    extra = [name for name in table.variable_index if name.casefold() not in known]
    if len(extra) in (0, len(table.variables)):
        return table
    own = table.select(extra)
    reasons = dict.fromkeys(extra, "only one side has it") if scope.variables else bookkeeping(own)
    reasons |= {episode: "tells the episodes apart"} if (episode := episode_column(own, own)) else {}
    narrowed = table.select([name for name in table.variable_index if name not in reasons])
    return replace(narrowed, left_out={**table.left_out, **reasons})


def _roundings(distinct: Floats) -> list[tuple[float, float]]:
    if not 1 < len(distinct) <= _FEW_VALUES or not (distinct % 1).any():
        return []
    # Beside a zero there is no scale, but what is left of 0.3 − 0.1 − 0.2 is far below any reading.
    scale = np.where(
        (distinct[1:] == 0) | (distinct[:-1] == 0), 1e-3, np.maximum(abs(distinct[1:]), abs(distinct[:-1]))
    )
    apart = np.append(True, distinct[1:] / 2 - distinct[:-1] / 2 > ROUNDING * scale)
    same = distinct[apart][np.cumsum(apart) - 1]
    return list(zip(distinct[~apart].tolist(), same[~apart].tolist(), strict=True))
