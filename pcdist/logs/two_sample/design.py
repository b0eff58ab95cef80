"""Chooses the units in which pooled rows are permuted: single rows or episodes, or blocks of consecutive ones.

A permutation is fair only if the units are exchangeable, so rows that depend on each other must stay together.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcdist.circuit.circuit import Floats, Integers
from pcdist.logs.pool import renumbered
from pcdist.logs.two_sample.autocorrelation import autocorrelation_time, is_cyclic, is_trend
from pcdist.logs.two_sample.pair import LogPair
from pcdist.logs.two_sample.result import UnitKind
from pcdist.logs.two_sample.units import Units, View
from pcdist.runtime.threads import parallel_map
from pcdist.table.table import are_even, listed

BLOCK_TIMES = 5
"""A block lasts this many autocorrelation times. The last one is a gap, so that neighbours hardly depend."""
AMPLE_BLOCKS = 20
"""Of a table. While it keeps this many, blocks grow to twice the need."""
_QUICKER = 4
"""Columns get a view of their own if its blocks are this many times shorter."""
_UNEVENNESS = 0.3
"""Of a block's length: how far its end may lie from an even cut, where the motion is cyclic."""
_KEY_COLUMNS, _FEWEST_REPEATED, _REPEATS, _UNEVEN_REPEATS = 3, 20, 1.2, 2.5
"""Repeated rows are looked for by this many columns. There are at least so many, each about this often, and the
mean square of their counts is at most this many times the squared mean."""

Steps = tuple[Integers, Integers]
"""For each row of p and of q, the number of its episode, or else its own. Blocks are made of steps."""


class Design(NamedTuple):
    kind: UnitKind
    counts: tuple[int, int]
    block_length: int | None
    views: list[View]
    """All columns. If a few slow ones call for long blocks, a second view has the others, in shorter units."""
    times: Floats
    """Each column's autocorrelation time, in rows."""
    warnings: list[str]
    is_one_draw_each: bool = False
    """Each table is one episode that never forgets its start, so any two would differ."""
    trend_gap: float | None = None
    """If the slow columns are all trends: how far apart the tables are in them. The units are then the others'."""


class _Blocks(NamedTuple):
    length: int
    """In steps."""
    time: float | None = None
    """The autocorrelation time that they are for. Without one, they are the user's and have no gaps."""
    is_cyclic: bool = False

    @property
    def gap(self) -> float:
        """Nothing is forgotten in a cycle, so a gap would only take a part out of it."""
        if self.time is None or self.time == 1 or self.is_cyclic:
            return 0.0
        return min(self.time, self.length // BLOCK_TIMES)

    @property
    def effective_size(self) -> float:
        return max((self.length - self.gap) / self.time, 1.0) if self.time else 1.0


def permutation_design(logs: LogPair, significance: float, block_length: int | None = None) -> Design:
    """Episodes if there are any, else rows; and blocks of those, of `block_length` or as long as is needed."""
    repeats = None if block_length or logs.episodes else _repeats(logs)
    episodes = None if block_length else logs.episodes or repeats
    steps = episodes or (np.arange(logs.p.rows), np.arange(logs.q.rows))
    columns = np.arange(len(logs.variables))
    own_blocks = parallel_map(lambda column: _own_blocks(logs, column, episodes, significance), columns.tolist())
    times = np.array([each.time for each in own_blocks])

    blocks = _Blocks(block_length) if block_length else _common_blocks(own_blocks)
    views = [_view(logs, steps, columns, blocks)]
    is_quick = np.array([_QUICKER * each.length <= blocks.length for each in own_blocks])
    trend_gap, warnings = None, [_repeats_warning(repeats)] if repeats else []
    # A row of a long episode stands for more rows than one of a short episode does.
    row_times = times * max((np.bincount(side) ** 2).sum() / len(side) for side in steps)
    if is_quick.any() and not block_length:
        quick_blocks = _common_blocks(list(itertools.compress(own_blocks, is_quick)))
        views.append(_view(logs, steps, columns[is_quick], quick_blocks))
        trend_gap = _trend_gap(logs, columns[~is_quick].tolist())
        if trend_gap is not None:
            blocks, times = quick_blocks, np.where(is_quick, times, 1)
            warnings.append(_trend_warning([logs.variables[column].name for column in columns[~is_quick]]))
    warnings += _dependence_warnings(logs, times, blocks.length, episodic=bool(episodes))

    if episodes:
        counts = _view(logs, steps, columns, _Blocks(1)).units.counts
        return Design("groups", counts, None, views, row_times, warnings, trend_gap=trend_gap)
    return Design(
        kind="rows" if blocks.length == 1 else "blocks",
        counts=views[0 if trend_gap is None else 1].units.counts,
        block_length=None if blocks.length == 1 else blocks.length,
        views=views,
        times=row_times,
        warnings=warnings,
        is_one_draw_each=bool(logs.group) and not block_length and _are_too_short(blocks.length, times.max()),
        trend_gap=trend_gap,
    )


def _repeats(logs: LogPair) -> Steps | None:
    """Where each table repeats its own rows, as a replay buffer does: which distinct row each row is.

    Measured numbers show that, since they do not come again by chance. A few rows that take over are a change.
    """
    measured = [column for column, variable in enumerate(logs.variables) if variable.kind == "continuous"]
    for column in measured[:_KEY_COLUMNS]:
        steps, distinct = [], []
        for values in logs.sides(column):
            own, counts = np.unique(values, return_counts=True)
            if not (_FEWEST_REPEATED <= len(own) <= len(values) / _REPEATS and are_even(counts, _UNEVEN_REPEATS)):
                break
            steps.append(np.unique(values, return_index=True, return_inverse=True)[1:])
            distinct.append(own)
        if len(steps) < 2 or np.isin(distinct[0], distinct[1]).mean() > 0.5:
            continue
        originals = np.concatenate(
            [start + first[step] for start, (first, step) in zip(logs.starts, steps, strict=False)]
        )
        rows = np.arange(0, len(originals), 1 + len(originals) // 2000)
        own, original = (logs.rows(each, np.arange(len(logs.variables))) for each in (rows, originals[rows]))
        varying = (own != own[:, :1]).any(axis=1).sum()
        if varying > 1 and ((own == original) | np.isnan(own)).all(axis=0).mean() > 0.9:
            p, q = (np.argsort(np.argsort(first))[step] for first, step in steps)
            return p, q
    return None


def _own_blocks(logs: LogPair, column: int, episodes: Steps | None, significance: float) -> _Blocks:
    """Those that one column needs."""
    symbolic, (p, q) = bool(logs.variables[column].labels), logs.sides(column)
    if episodes:
        p, q = _by_episode(p, episodes[0], symbolic=symbolic), _by_episode(q, episodes[1], symbolic=symbolic)
    time = autocorrelation_time(p, q, symbolic=symbolic)
    if time == 1:
        return _Blocks(1, time)
    return _Blocks(_block_length(time, min(len(p), len(q)), significance), time, is_cyclic(p) and is_cyclic(q))


def _common_blocks(own_blocks: list[_Blocks]) -> _Blocks:
    """The slowest column's. A far shorter cycle than those does not count, since it fits into their gaps."""
    slowest = max(own_blocks, key=lambda blocks: blocks.time or 1)
    cycles = (blocks for blocks in own_blocks if blocks.is_cyclic)
    return slowest._replace(is_cyclic=any(_QUICKER * blocks.length > slowest.length for blocks in cycles))


def _by_episode(values: Floats, episode: Integers, *, symbolic: bool) -> Floats:
    """Each episode's last label, or its mean."""
    if not symbolic:
        return np.bincount(episode, values / np.bincount(episode)[episode]).astype(float)
    last = np.empty(episode.max() + 1)
    last[episode] = values
    return last


def _trend_gap(logs: LogPair, columns: list[int]) -> float | None:
    """2(Q(E) − P(E)) over the rows, at the best range E of one of these columns. None unless all are trends.

    A trend is the course of a whole log and no draw from a source, so it is taken as it is.
    """
    gaps, chosen = [], np.split(logs.chosen, [logs.p.rows])
    for column in columns:
        sides = logs.sides(column)
        if logs.variables[column].labels or not all(map(is_trend, sides)):
            return None
        p, q = (np.sort(side[rows]) for side, rows in zip(sides, chosen, strict=True))
        ends = np.concatenate([p, q])
        excess = np.searchsorted(q, ends, "right") / len(q) - np.searchsorted(p, ends, "right") / len(p)
        gaps.append(2 * float(np.ptp(excess)))
    return max(gaps)


def _block_length(time: float, available: int, significance: float) -> int:
    """For a column with this autocorrelation time, where the shorter table has `available` steps."""
    # With fewer blocks, no permutation could be rare enough to show a change in either of two views.
    fewest = next(count for count in itertools.count(5) if 4 / math.comb(2 * count, count) <= significance)
    needed = math.ceil(BLOCK_TIMES * min(time, available))
    generous = min(2 * needed, available // AMPLE_BLOCKS)
    longest = max(available // fewest, 1)
    return min(max(needed, generous), longest)


def _are_too_short(length: int, time: float) -> bool:
    return bool(time > 1 and length < BLOCK_TIMES * time)


def _view(logs: LogPair, steps: Steps, columns: Integers, blocks: _Blocks) -> View:
    generator = np.random.default_rng(0)
    (block_in_p, used_in_p), (block_in_q, used_in_q) = (_cut(side, blocks, generator) for side in steps)
    unit = np.concatenate([block_in_p, block_in_p.max() + 1 + block_in_q])
    used = logs.chosen & np.concatenate([used_in_p, used_in_q])
    if not all(side.any() for side in np.split(used, [logs.p.rows])):
        used = logs.chosen  # `given` holds in the gaps alone.
    rows = np.flatnonzero(used)
    rows = rows[np.argsort(unit[rows], kind="stable")]
    numbers = renumbered(unit[rows])
    return View(columns, Units(rows, numbers, numbers, logs.p.rows), blocks.effective_size, unit)


def _cut(step: Integers, blocks: _Blocks, generator: np.random.Generator) -> tuple[Integers, NDArray[np.bool_]]:
    """For each row of one table, its block, and whether it comes before the gap at that block's end.

    Even cuts could keep time with a repeated motion. Then all blocks of a table would lack the same part of the
    cycle, and those of the other table another part. So the cuts and the gaps vary at random.
    """
    steps = int(step.max()) + 1
    count = max(steps // blocks.length, 1)
    if blocks.time is None or blocks.length < BLOCK_TIMES:
        return step * count // steps, np.ones(len(step), bool)
    leeway = _UNEVENNESS * blocks.length if blocks.is_cyclic else blocks.gap / 2
    inner_ends = np.arange(1, count) * steps / count + generator.uniform(-leeway, leeway, count - 1)
    ends = np.append(np.rint(inner_ends), steps)
    gaps = np.rint(math.floor(blocks.gap) * generator.uniform(0.75, 1.25, count))
    block = np.searchsorted(ends, step, side="right")
    return block, step < (ends - gaps)[block]


def _repeats_warning(repeats: Steps) -> str:
    in_p, in_q = (int(side.max()) + 1 for side in repeats)
    return f"The tables repeat their rows. Only {in_p:,} and {in_q:,} are distinct, and each of those counts once."


def _trend_warning(names: list[str]) -> str:
    return (
        f"Each log has one long rise or fall in {listed(names, 5)}, as when a motor warms up. Only a large "
        "change in such a column can be found, and it may be due to the day rather than the robot."
    )


def _dependence_warnings(logs: LogPair, times: Floats, length: int, *, episodic: bool) -> list[str]:
    slowest_first = np.argsort(-times, kind="stable")
    names = [logs.variables[column].name for column in slowest_first if times[column] > 1]
    if not names:
        return []
    steps = "episodes" if episodic else "rows"
    cause = f"Neighbouring {steps} are alike in {listed(names, 5)}"
    if not _are_too_short(length, times.max()):
        advice = "" if episodic else " If a column names the episode, set `group`."
        return [f"{cause}, so the test counted each block of {length:,} as one sample.{advice}"]
    advice = "Use longer logs, or `drop` a slow column that does not matter."
    if logs.variables[slowest_first[0]].labels:
        advice = f"If the logs are sorted by {names[0]!r}, name it in `by` to compare each label on its own."
    return [f"{cause}, even {length:,} {steps} apart, so false alarms may be more frequent than stated. {advice}"]
