"""A log's episodes: which rows each has, and a table with a row for each."""

import numpy as np

from pcdist.circuit.circuit import Floats, Integers
from pcdist.circuit.variables import Variable
from pcdist.logs.pool import renumbered
from pcdist.table.bookkeeping import clock_values
from pcdist.table.table import Table, starts_of

LENGTH, DURATION = "episode length", "episode duration"
"""The names of an episode's number of rows, and of its time in the clock's units."""
_DURATION_BITS = 12
"""Durations that agree in about four digits are equal."""


def episode_of_row(table: Table, group: str | None, *, by_value: bool) -> Integers:
    """Counted from 0, in the order of their first rows."""
    if group is None:
        return np.searchsorted(table.file_starts[1:], np.arange(table.rows), side="right")
    ids = table.values[:, table.variable_index[group]]
    _, first_rows, id_of_row = np.unique(ids, return_index=True, return_inverse=True)
    episode = np.argsort(np.argsort(first_rows))[id_of_row]
    # Logs that were joined each count their episodes from the start, so a number may come back, but in order.
    stretch = renumbered(episode)
    follows_in_order = np.diff(episode[starts_of(episode)], prepend=-1) == 1
    starts_anew = follows_in_order.mean() >= 0.8 and 2 * stretch[-1] < table.rows
    return stretch if starts_anew and not by_value else episode


def episode_table(table: Table, episode_of_row: Integers, clock: str | None) -> Table:
    """A row for each episode: its `LENGTH`, its `DURATION` if there is a clock, and its last row.

    The last row's columns keep their names, and the clock is not among them. With a clock, it is the latest row.
    """
    times, order = _in_order(table, episode_of_row, clock)
    starts = starts_of(episode_of_row[order])
    ends = np.append(starts[1:], table.rows)
    whole = {LENGTH: (ends - starts).astype(float)}
    if clock is not None:
        whole[DURATION] = _durations(times[order], starts)
    kept = [at for at, each in enumerate(table.variables) if each.name != clock and each.name not in whole]
    variables = [*(Variable(name, "continuous") for name in whole), *(table.variables[at] for at in kept)]
    last_rows = table.values[np.ix_(order[ends - 1], kept)]
    return Table(tuple(variables), np.column_stack([*whole.values(), last_rows]))


def end_rows(table: Table, episode_of_row: Integers, clock: str | None) -> tuple[Integers, Integers]:
    """Each episode's first row, and its last."""
    order = _in_order(table, episode_of_row, clock)[1]
    starts = starts_of(episode_of_row[order])
    return order[starts], order[np.append(starts[1:], table.rows) - 1]


def _in_order(table: Table, episode_of_row: Integers, clock: str | None) -> tuple[Floats, Integers]:
    """Each row's time, and the rows by episode and time."""
    times = np.zeros(table.rows) if clock is None else clock_values(table, clock)
    times = np.where(np.isfinite(times), times, np.nan)
    return times, np.lexsort((np.nan_to_num(times, nan=-np.inf), episode_of_row))


def _durations(times: Floats, starts: Integers) -> Floats:
    """Rounded, since the same span of a clock is another float on each day, and in each hour of a log."""
    fractions, exponents = np.frexp(np.fmax.reduceat(times, starts) - np.fmin.reduceat(times, starts))
    return np.ldexp(np.rint(fractions * 2**_DURATION_BITS), exponents - _DURATION_BITS)
