"""Chooses the units in which pooled rows are dealt out: single rows or episodes, or blocks of consecutive ones.

A deal is fair only if the units are exchangeable, so rows that depend on each other must stay together.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcdist.analysis.sources.dependence import memory
from pcdist.analysis.sources.findings import UnitKind
from pcdist.analysis.sources.logs import Logs
from pcdist.analysis.sources.units import Units, View, renumbered, starts_of
from pcdist.circuit.circuit import Floats, Integers
from pcdist.table.table import Table, listed

BLOCK_TIMES = 5
"""A block lasts this many autocorrelation times. The last one is a gap, so that neighbours hardly depend."""
AMPLE_BLOCKS = 20
"""Of a table. While it keeps this many, blocks grow to twice the need."""
_QUICKER = 4
"""Columns get a view of their own if its blocks are this many times shorter."""

Steps = tuple[Integers, Integers]
"""For each row of p and of q, the number of its episode, or else its own. Blocks are made of steps."""


class Dealing(NamedTuple):
    kind: UnitKind
    counts: tuple[int, int]
    block_length: int | None
    views: list[View]
    """All columns. If a few slow ones call for long blocks, a second view has the others, in shorter units."""
    warnings: list[str]
    is_one_draw_each: bool = False
    """Each table is one episode that never forgets its start, so any two would differ."""


class _Blocks(NamedTuple):
    length: int
    """In steps."""
    time: float | None = None
    """The autocorrelation time that they are for. Without one, they are the user's and have no gaps."""

    @property
    def gap(self) -> float:
        return 0.0 if self.time is None or self.time == 1 else min(self.time, self.length // BLOCK_TIMES)

    @property
    def worth(self) -> float:
        return max((self.length - self.gap) / self.time, 1.0) if self.time else 1.0


def dealing(logs: Logs, significance: float, block_length: int | None = None) -> Dealing:
    """Episodes if there are any, else rows; and blocks of those, of `block_length` or as long as is needed."""
    episodes = None if block_length else _episodes(logs)
    steps = episodes or (np.arange(logs.p.rows), np.arange(logs.q.rows))
    columns = np.arange(len(logs.variables))
    times = np.array([_memory(logs, column, episodes) for column in columns.tolist()])
    available = min(int(side.max()) + 1 for side in steps)
    own_blocks = [_blocks_for(time, available, significance) for time in times]

    blocks = _Blocks(block_length) if block_length else own_blocks[times.argmax()]
    views = [_view(logs, steps, columns, blocks)]
    quick = np.flatnonzero([_QUICKER * each.length <= blocks.length for each in own_blocks])
    if len(quick) and not block_length:
        views.append(_view(logs, steps, quick, own_blocks[quick[times[quick].argmax()]]))

    warnings = _warnings(logs, times, blocks.length, episodic=bool(episodes))
    if episodes:
        return Dealing("groups", _view(logs, steps, columns, _Blocks(1)).units.counts, None, views, warnings)
    is_one_draw_each = bool(logs.group) and not block_length and _are_too_short(blocks.length, times.max())
    if blocks.length == 1:
        return Dealing("rows", views[0].units.counts, None, views, warnings, is_one_draw_each)
    return Dealing("blocks", views[0].units.counts, blocks.length, views, warnings, is_one_draw_each)


def _episodes(logs: Logs) -> Steps | None:
    """Of each row. The same id in both tables stands for two episodes, since each log counts from the start.

    Two logs of one episode each are a question about those two, which their rows must answer.
    """
    if logs.group is None and not (logs.p.file_starts or logs.q.file_starts):
        return None
    p, q = (_episode_of_row(table, logs.group, by_value=logs.group_is_named) for table in (logs.p, logs.q))
    return (p, q) if logs.group_is_named or p.any() or q.any() else None


def _episode_of_row(table: Table, group: str | None, *, by_value: bool) -> Integers:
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


def _memory(logs: Logs, column: int, episodes: Steps | None) -> float:
    """In steps."""
    symbolic, (p, q) = bool(logs.variables[column].labels), logs.sides(column)
    if episodes:
        p, q = _by_episode(p, episodes[0], symbolic=symbolic), _by_episode(q, episodes[1], symbolic=symbolic)
    return memory(p, q, symbolic=symbolic)


def _by_episode(values: Floats, episode: Integers, *, symbolic: bool) -> Floats:
    """Each episode's last label, or its mean."""
    if not symbolic:
        return np.bincount(episode, values / np.bincount(episode)[episode]).astype(float)
    last = np.empty(episode.max() + 1)
    last[episode] = values
    return last


def _blocks_for(time: float, available: int, significance: float) -> _Blocks:
    """For a column with this autocorrelation time, where the shorter table has `available` steps."""
    if time == 1:
        return _Blocks(1, time)
    # With fewer blocks, no deal could be rare enough to show a change in either of two views.
    fewest = next(count for count in itertools.count(5) if 4 / math.comb(2 * count, count) <= significance)
    needed = math.ceil(BLOCK_TIMES * min(time, available))
    generous = min(2 * needed, available // AMPLE_BLOCKS)
    longest = max(available // fewest, 1)
    return _Blocks(min(max(needed, generous), longest), time)


def _are_too_short(length: int, time: float) -> bool:
    return bool(time > 1 and length < BLOCK_TIMES * time)


def _view(logs: Logs, steps: Steps, columns: Integers, blocks: _Blocks) -> View:
    (block_in_p, used_in_p), (block_in_q, used_in_q) = (_cut(side, blocks) for side in steps)
    unit = np.concatenate([block_in_p, block_in_p.max() + 1 + block_in_q])
    used = logs.chosen & np.concatenate([used_in_p, used_in_q])
    if not all(side.any() for side in np.split(used, [logs.p.rows])):
        used = logs.chosen  # `given` holds in the gaps alone.
    rows = np.flatnonzero(used)
    rows = rows[np.argsort(unit[rows], kind="stable")]
    numbers = renumbered(unit[rows])
    return View(columns, Units(rows, numbers, numbers, logs.p.rows), blocks.worth, unit)


def _cut(step: Integers, blocks: _Blocks) -> tuple[Integers, NDArray[np.bool_]]:
    """For each row of one table, its block, and whether it comes before the gap at that block's end."""
    steps = int(step.max()) + 1
    count = max(steps // blocks.length, 1)
    block = step * count // steps
    return block, (step + math.floor(blocks.gap)) * count // steps == block


def _warnings(logs: Logs, times: Floats, length: int, *, episodic: bool) -> list[str]:
    slowest_first = np.argsort(-times, kind="stable")
    names = [logs.variables[column].name for column in slowest_first if times[column] > 1]
    if not names:
        return []
    cause = f"Consecutive {'episodes' if episodic else 'rows'} look dependent in {listed(names, 5)}"
    if _are_too_short(length, times.max()):
        return [
            f"{cause}, and for longer than the {length:,} that could be dealt together, so false alarms may be "
            "more frequent than stated. Send longer logs, or `drop` a slow column that does not matter."
        ]
    advice = "" if episodic else " If a column names the episode, set `group`."
    return [f"{cause}, so they were dealt in blocks of {length:,}.{advice}"]
