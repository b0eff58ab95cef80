"""A log's episodes: which rows each has, and a table with a row for each."""

import numpy as np

from pcdist.circuit.circuit import Integers
from pcdist.logs.pool import renumbered, starts_of
from pcdist.table.table import Table


def episode_of_row(table: Table, group: str | None, *, by_value: bool) -> Integers:
    """Counted from 0, in the order of their first rows."""
    if group is None:
        return np.searchsorted(table.file_starts[1:], np.arange(table.rows), side="right")
    ids = table.values[:, table.variable_index[group]]
    _, first_rows, id_of_row = np.unique(ids, return_index=True, return_inverse=True)
    episode = np.argsort(np.argsort(first_rows))[id_of_row]
    # LogPair that were joined each count their episodes from the start, so a number may come back, but in order.
    stretch = renumbered(episode)
    follows_in_order = np.diff(episode[starts_of(episode)], prepend=-1) == 1
    starts_anew = follows_in_order.mean() >= 0.8 and 2 * stretch[-1] < table.rows
    return stretch if starts_anew and not by_value else episode
