"""The columns and rows of a table that `variables` and `given` speak of."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from pcdist.circuit.builder import CircuitBuilder
from pcdist.circuit.circuit import Circuit
from pcdist.circuit.variables import Variable
from pcdist.distance.options import ScopeOptions
from pcdist.queries.events import EventLike, event_boxes, event_maps
from pcdist.queries.value_sets import AFTER, BEFORE
from pcdist.table.bookkeeping import EPISODE_REASON, bookkeeping, episode_column
from pcdist.table.table import Table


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


def for_side(table: Table, other: Table | Circuit, scope: ScopeOptions, group: str | None = None) -> Table:
    """Without the columns that the other side lacks, if they would not be compared anyway."""
    known = {name.casefold() for name in other.variable_index} | {name.casefold() for name in named_in(scope)}
    extra = [name for name in table.variable_index if name.casefold() not in known]
    if len(extra) in (0, len(table.variables)):
        return table
    own = table.select(extra)
    reasons = dict.fromkeys(extra, "only one side has it") if scope.variables else bookkeeping(own)
    if episode := group if group in extra and isinstance(other, Circuit) else episode_column(own):
        reasons[episode] = EPISODE_REASON
    narrowed = table.select([name for name in table.variable_index if name not in reasons])
    return replace(narrowed, left_out={**table.left_out, **reasons})


def rows_where(table: Table, event: EventLike) -> NDArray[np.bool_]:
    if event is None:
        return np.ones(table.rows, bool)
    circuit, chosen = stand_in(table.variables), np.zeros(table.rows, bool)
    for box in event_boxes(circuit, event):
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
    return chosen
