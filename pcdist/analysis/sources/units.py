"""The units in which pooled rows are dealt out: single rows, blocks of consecutive rows, or episodes.

A deal is fair only if the units are exchangeable, so rows that depend on each other must stay together.
"""

import itertools
import math
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from pcdist.analysis.sources.dependence import memory
from pcdist.analysis.sources.findings import UnitKind
from pcdist.analysis.sources.logs import Logs
from pcdist.circuit.circuit import Floats, Integers
from pcdist.table.table import Table, listed

BLOCK_TIMES = 5
"""A block lasts this many autocorrelation times. The last one is a gap, so that neighbours hardly depend."""
AMPLE_BLOCKS = 20
"""Of a table. While it keeps this many, blocks grow to twice the need."""
BUNDLES = 1000
"""Dealing about this many bundles of units shows as much as dealing the units, however many those are."""


@dataclass(frozen=True)
class Units:
    rows: Integers
    """The rows in use, by unit. Those of p come first."""
    unit: Integers
    """Of each, counted from 0."""
    bundle: Integers
    """Of each: the units that are dealt together."""
    first_of_q: int
    """The number of q's first row."""

    @property
    def in_q(self) -> NDArray[np.bool_]:
        return self.rows >= self.first_of_q

    @property
    def bundle_in_q(self) -> NDArray[np.bool_]:
        return self.in_q[starts_of(self.bundle)]

    @property
    def counts(self) -> tuple[int, int]:
        second = self.in_q[starts_of(self.unit)]
        return int((~second).sum()), int(second.sum())

    def take(self, chosen: NDArray[np.bool_] | slice) -> Self:
        unit, bundle = _renumbered(self.unit[chosen]), _renumbered(self.bundle[chosen])
        return replace(self, rows=self.rows[chosen], unit=unit, bundle=bundle)

    def sample(self, most: float, generator: np.random.Generator) -> NDArray[np.bool_]:
        """Chooses about `most` rows of each table, or all."""
        sizes = np.bincount(self.in_q, minlength=2)[self.in_q.astype(int)]
        return generator.random(len(self.rows)) * sizes < most

    def bundled(self, generator: np.random.Generator, *, in_order: bool) -> Self:
        """Consecutive units share a bundle, so that a dependence too faint to see does no harm either.

        Bundles are equally large, which leaves a few units out, and so does a table that dwarfs the other.
        """
        counts = self.counts
        size = max(min(max(sum(counts) // BUNDLES, 4), min(counts) // 100), 1)
        bundle = np.full(sum(counts), -1)
        for first, count in zip((0, counts[0]), counts, strict=True):
            order = np.arange(count) if in_order else generator.permutation(count)
            kept = np.sort(generator.permutation(count // size)[: 2 * BUNDLES])
            bundle[first + order[(size * kept[:, None] + np.arange(size))]] = first + kept[:, None]
        of_row = bundle[self.unit]
        order = np.argsort(of_row, kind="stable")[np.count_nonzero(of_row < 0) :]
        return replace(self, bundle=of_row).take(order)  # type: ignore[arg-type]


class View(NamedTuple):
    """Some columns, and the units that are fair to them."""

    columns: Integers
    units: Units
    worth: float
    """How many independent values a unit holds at least."""
    of_row: Integers
    """The unit of every row, also in a gap and where `given` does not hold."""


class Dealing(NamedTuple):
    kind: UnitKind
    counts: tuple[int, int]
    block_length: int | None
    views: list[View]
    """All columns. If a few slow ones call for long blocks, a second view has the others, in shorter units."""
    warnings: list[str]
    is_one_draw_each: bool = False
    """Each table is one episode that never forgets its start, so any two would differ."""


def dealing(logs: Logs, significance: float, block_length: int | None = None) -> Dealing:
    """Episodes if there are any, else rows; and blocks of those, of `block_length` or as long as is needed."""
    episodes = None if block_length else _episodes(logs)
    base = episodes or (np.arange(logs.p.rows), np.arange(logs.q.rows))
    times = np.array([_memory(logs, column, episodes) for column in range(len(logs.variables))])
    fewest = min(int(side.max()) + 1 for side in base)
    # With fewer blocks, no deal could be rare enough to show a change in either of two views.
    blocks = next(count for count in itertools.count(5) if 4 / math.comb(2 * count, count) <= significance)
    length_for = partial(_block_length, available=fewest, blocks=blocks)
    length = block_length or length_for(times.max())
    views = [_view(logs, base, np.arange(len(times)), length, None if block_length else times.max())]
    quick = np.flatnonzero([4 * length_for(time) <= length for time in times])
    if len(quick) and not block_length:
        views.append(_view(logs, base, quick, length_for(times[quick].max()), times[quick].max()))
    slow = [logs.variables[column].name for column in np.argsort(-times, kind="stable") if times[column] > 1]
    warnings = [_warning(slow, length, times.max(), episodic=bool(episodes))] if slow else []
    if episodes:
        return Dealing("groups", _view(logs, base, quick, 1, None).units.counts, None, views, warnings)
    is_one_draw_each = bool(logs.group) and not block_length and length < BLOCK_TIMES * times.max() > BLOCK_TIMES
    kind: UnitKind = "rows" if length == 1 else "blocks"
    return Dealing(kind, views[0].units.counts, None if length == 1 else length, views, warnings, is_one_draw_each)


def starts_of(numbers: Integers) -> Integers:
    """Where each run of equal numbers begins."""
    return np.flatnonzero(np.diff(numbers, prepend=numbers[:1] - 1))


def _renumbered(numbers: Integers) -> Integers:
    return np.cumsum(np.diff(numbers, prepend=numbers[:1]) != 0)


def _episodes(logs: Logs) -> tuple[Integers, Integers] | None:
    """Of each row. The same id in both tables stands for two episodes, since each log counts from the start.

    Two logs of one episode each are a question about those two, which their rows must answer.
    """
    p, q = (_episode_of_row(table, logs.group, by_value=logs.group_is_named) for table in (logs.p, logs.q))
    if logs.group is None and not (logs.p.file_starts or logs.q.file_starts):
        return None
    return (p, q) if logs.group_is_named or p.any() or q.any() else None


def _episode_of_row(table: Table, group: str | None, *, by_value: bool) -> Integers:
    file = np.searchsorted(table.file_starts[1:], np.arange(table.rows), side="right")
    if group is None:
        return file
    _, first, episode = np.unique(
        table.values[:, table.variable_index[group]], return_index=True, return_inverse=True
    )
    episode = np.argsort(np.argsort(first))[episode]
    stretch = _renumbered(episode)
    # Logs that were joined each count their episodes from the start, so a number may come back, but in order.
    starts_anew = (
        np.mean(np.diff(episode[starts_of(episode)], prepend=-1) == 1) >= 0.8 and 2 * stretch[-1] < table.rows
    )
    return stretch if starts_anew and not by_value else episode


def _memory(logs: Logs, column: int, episodes: tuple[Integers, Integers] | None) -> float:
    symbolic, sides = bool(logs.variables[column].labels), logs.sides(column)
    if episodes:
        p, q = (
            _by_episode(side, episode, symbolic=symbolic) for side, episode in zip(sides, episodes, strict=True)
        )
        return memory(p, q, symbolic=symbolic)
    return memory(*sides, symbolic=symbolic)


def _by_episode(values: Floats, episode: Integers, *, symbolic: bool) -> Floats:
    """Each episode's last label, or its mean."""
    if not symbolic:
        return np.bincount(episode, values / np.bincount(episode)[episode]).astype(float)
    last = np.empty(episode.max() + 1)
    last[episode] = values
    return last


def _block_length(time: float, available: int, blocks: int) -> int:
    """For a table of `available` rows or episodes, which must give at least this many blocks."""
    if time == 1:
        return 1
    needed = math.ceil(BLOCK_TIMES * min(time, available))
    return max(min(max(needed, min(2 * needed, available // AMPLE_BLOCKS)), available // blocks), 1)


def _view(logs: Logs, base: tuple[Integers, Integers], columns: Integers, length: int, time: float | None) -> View:
    """Without a `time`, the blocks are the user's and have no gaps."""
    gap = 0.0 if time is None or time == 1 else min(time, length // BLOCK_TIMES)
    units, used, first = [], [], 0
    for side in base:
        count = int(side.max()) + 1
        blocks = max(count // length, 1)
        block = side * blocks // count
        units.append(first + block)
        used.append((side + math.floor(gap)) * blocks // count == block)
        first += blocks
    unit, kept = np.concatenate(units), np.concatenate(used)
    # `given` may hold in the gaps alone.
    kept = (
        logs.chosen & kept
        if all(side.any() for side in np.split(logs.chosen & kept, [logs.p.rows]))
        else logs.chosen
    )
    rows = np.flatnonzero(kept)
    rows = rows[np.argsort(unit[rows], kind="stable")]
    numbers = _renumbered(unit[rows])
    worth = max((length - gap) / time, 1.0) if time else 1.0
    return View(columns, Units(rows, numbers, numbers, logs.p.rows), worth, unit)


def _warning(names: list[str], length: int, time: float, *, episodic: bool) -> str:
    things = "episodes" if episodic else "rows"
    cause = f"Consecutive {things} look dependent in {listed(names, 5)}"
    if length >= BLOCK_TIMES * time:
        advice = "" if episodic else " If a column names the episode, set `group`."
        return f"{cause}, so they were dealt in blocks of {length:,}.{advice}"
    return (
        f"{cause}, and for longer than the {length:,} that could be dealt together, so false alarms may be more "
        "frequent than stated. Send longer logs, or `drop` a slow column that does not matter."
    )
