"""Two tables as one pool of rows, in the columns that say something about their sources."""

from collections.abc import Iterator, Sequence, Set
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from pcdist.circuit.builder import CircuitBuilder
from pcdist.circuit.circuit import Circuit, Floats, Integers
from pcdist.circuit.pair_warnings import label_warning
from pcdist.circuit.variables import Variable, name_order
from pcdist.distance.options import ScopeOptions
from pcdist.errors import InvalidInput, InvalidQuery, InvalidTable
from pcdist.logs.bookkeeping import bookkeeping, episode_column
from pcdist.logs.pool import Pool
from pcdist.queries.events import event_boxes, event_maps
from pcdist.queries.value_sets import AFTER, BEFORE
from pcdist.table.schema import joint_schema, with_spelling_of
from pcdist.table.table import OWN_VALUES, Table

_EPISODE_REASON = "tells the episodes apart"


class LogPair(Pool):
    """Rows are numbered through, p's first."""

    def __init__(
        self, p: Table, q: Table, scope: ScopeOptions, group: str | None = None, *, keep_case: bool = False
    ) -> None:
        self.p, typed_q = joint_schema([for_side(p, q, scope), for_side(q, p, scope)], ("p", "q"))
        self.q, self.warnings = (typed_q, []) if keep_case else with_spelling_of(self.p, typed_q)
        self.warnings += [
            f"{side}: {warning}"
            for side, table in (("p", p), ("q", q))
            for warning in table.warnings
            if not warning.endswith(OWN_VALUES)
        ]
        if group:
            self.p.column_numbers([group])  # It raises if there is no such column.
            if group in (scope.variables or ()):
                raise InvalidInput(f"The `group` column {group!r} is left out of the comparison; compare others.")
        self.group_is_named = group is not None
        self.group = group or episode_column(self.p, self.q)
        """The column that tells episodes apart."""
        self.left_out = self._left_out(kept=(p.declared | q.declared) - {group} | set(scope.variables or ()))
        super().__init__([self.p, self.q], self._compared_columns(scope))
        self.chosen = np.concatenate([_given_rows(self.p, "p", scope), _given_rows(self.q, "q", scope)])
        """For each row, whether `given` holds."""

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

    def _left_out(self, kept: Set[str]) -> dict[str, str]:
        empty = np.isnan(self.p.values).all(axis=0) & np.isnan(self.q.values).all(axis=0)
        reasons = bookkeeping(self.p, self.q)
        reasons |= {self.p.variables[column].name: "empty in both tables" for column in np.flatnonzero(empty)}
        if self.group:
            reasons[self.group] = _EPISODE_REASON
        unread = {**self.p.left_out, **self.q.left_out}
        return unread | {name: reason for name, reason in reasons.items() if name not in kept}

    def _compared_columns(self, scope: ScopeOptions) -> Integers:
        """In the order of their names, so that the tables' own order changes no answer."""
        names = set(scope.variables or self.p.variable_index.keys() - self.left_out.keys())
        if not names:
            reasons = "; ".join(f"{name!r} is left out ({reason})" for name, reason in self.left_out.items())
            raise InvalidTable(f"No column is left to compare: {reasons}. To keep one, name it in `kinds`.")
        return np.array(self.p.column_numbers(sorted(names, key=name_order)))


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
    if episode := episode_column(own):
        reasons[episode] = _EPISODE_REASON
    narrowed = table.select([name for name in table.variable_index if name not in reasons])
    return replace(narrowed, left_out={**table.left_out, **reasons})


def _given_rows(table: Table, side: str, scope: ScopeOptions) -> NDArray[np.bool_]:
    if scope.given is None:
        return np.ones(table.rows, bool)
    circuit, chosen = stand_in(table.variables), np.zeros(table.rows, bool)
    for box in event_boxes(circuit, scope.given):
        in_box = np.ones(table.rows, bool)
        for variable, spans in box.items():
            values = table.values[:, table.variable_index[circuit.variables[variable].name]]
            in_spans = np.zeros(table.rows, bool)
            for (start, start_side), (end, end_side) in spans:
                past_start = values >= start if start_side == BEFORE else values > start
                before_end = values <= end if end_side == AFTER else values < end
                in_spans |= past_start & before_end
            in_box &= in_spans
        chosen |= in_box
    if not chosen.any():
        raise InvalidQuery(f"In {side}: `given` holds in no row. For a continuous column, give a range.")
    return chosen
