"""The units in which pooled rows are dealt out: single rows, blocks of consecutive rows, or groups.

A re-split is fair only if the units are exchangeable, so rows that depend on each other must stay together.
"""

import math
from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.fft import irfft, next_fast_len, rfft

from pcdist.circuit.circuit import Floats, Integers
from pcdist.table.table import Table, listed

BLOCK_TIMES = 5
"""A block needs this many autocorrelation times to keep nine tenths of a mean's variance."""
AMPLE_BLOCKS = 7
"""Of a table. While it keeps this many, blocks grow to three times the need, which keeps nearly all of it."""
FEWEST_BLOCKS = 5
"""Of a table. With fewer, no re-split could be rare enough to show drift."""

_LAGS = 10
_STANDARD_ERRORS = 4.5
_CELLS_EXAMINED = 2_000_000
_COMMON_LABELS = 3


class Units(NamedTuple):
    kind: Literal["rows", "blocks", "groups"]
    of_row: Integers
    """For p's rows and then q's. The units of p have the lowest numbers."""
    counts: tuple[int, int]
    block_length: int | None
    warnings: list[str]

    def dealt(self, generator: np.random.Generator) -> NDArray[np.bool_]:
        """The rows that one random re-split gives to p, which gets as many units as it had."""
        return (generator.permutation(sum(self.counts)) < self.counts[0])[self.of_row]


def groups(p: Table, q: Table, name: str) -> Units:
    """The same id in both tables stands for two groups, since each log counts its episodes from the start."""
    left, right = (np.unique(table.select([name]).values[:, 0], return_inverse=True)[1] for table in (p, q))
    return _units("groups", left, right, None, [])


def blocks(p: Table, q: Table, length: int | None) -> Units:
    """Blocks of about `length` rows or, by default, as long as the rows' dependence needs."""
    times = [autocorrelation_times(table) for table in (p, q)]
    slow = list(times[0] | times[1])
    needed = math.ceil(BLOCK_TIMES * max(time for side in times for time in side.values())) if slow else 1
    if length is None:
        rows = min(p.rows, q.rows)
        affordable = min(3 * needed, rows // AMPLE_BLOCKS) if slow else 1
        length = max(min(max(needed, affordable), rows // FEWEST_BLOCKS), 1)
    left, right = (np.arange(rows) * max(rows // length, 1) // rows for rows in (p.rows, q.rows))
    warnings = [_dependence_warning(slow, length, needed)] if slow else []
    return (
        _units("rows", left, right, None, warnings)
        if length == 1
        else _units("blocks", left, right, length, warnings)
    )


def autocorrelation_times(table: Table) -> dict[str, float]:
    """How many rows are worth one independent row, for each column that depends on its earlier rows."""
    head = table.values[: max(_CELLS_EXAMINED // len(table.variables), 5000)]
    times = {}
    for variable, column in zip(table.variables, head.T, strict=True):
        time = max(map(_autocorrelation_time, _signals(column, symbolic=bool(variable.labels))), default=1.0)
        if time > 1:
            times[variable.name] = time
    return times


def _signals(column: Floats, *, symbolic: bool) -> Iterator[Floats]:
    """Series without units or outliers: the level and the spread of a number, or indicators of common labels."""
    _, code, counts = np.unique(column, return_inverse=True, return_counts=True)
    if symbolic:
        yield from ((code == label) * 1.0 for label in np.argsort(-counts)[:_COMMON_LABELS])
        return
    rank = (np.cumsum(counts) - counts / 2)[code]
    yield rank
    if len(counts) > 2:
        yield np.abs(rank - len(column) / 2)


def _autocorrelation_time(signal: Floats) -> float:
    """1 + 2 Σ autocorrelations up to the first pair with a negative sum (Geyer), or 1 if none stands out."""
    rows = len(signal)
    unusual = np.count_nonzero(signal != np.median(signal))
    if not unusual or rows <= _LAGS:
        return 1.0
    size = next_fast_len(2 * rows, real=True)
    covariance = irfft(np.abs(rfft(signal - signal.mean(), size)) ** 2, size)[: rows - rows % 2]
    correlation = covariance / covariance[0]
    # In a sparse column, a few chance neighbours make a correlation far beyond its standard error.
    chance = min(_STANDARD_ERRORS / math.sqrt(rows), 0.7) + 2 / unusual
    evident = np.flatnonzero(correlation[1 : _LAGS + 1] > chance) + 1
    if not len(evident):
        return 1.0
    pairs = correlation[0::2] + correlation[1::2]
    # Interleaved logs have no correlation between neighbours, so the sum runs at least to the last evident lag.
    least = evident[-1] // 2 + 1
    end = least + int(np.append(pairs[least:] <= 0, True).argmax())
    return max(2 * float(pairs[:end].clip(0).sum()) - 1, 1 + float(correlation[evident].max()))


def _dependence_warning(names: list[str], length: int, needed: int) -> str:
    cause = f"Rows look dependent in {listed(names, 5)}, as in a trajectory or a sorted file."
    if length >= needed:
        return f"{cause} They were re-split in blocks of {length:,}. If a column names the episode, set `group`."
    return (
        f"{cause} They were re-split {length:,} at a time, but blocks of {needed:,} are needed, so false alarms "
        "may be more frequent than stated. Set `group`, use longer blocks and more rows, or `drop` a clock or "
        "a counter."
    )


def _units(
    kind: Literal["rows", "blocks", "groups"],
    left: Integers,
    right: Integers,
    length: int | None,
    warnings: list[str],
) -> Units:
    counts = int(left.max()) + 1, int(right.max()) + 1
    return Units(kind, np.concatenate([left, right + counts[0]]), counts, length, warnings)
