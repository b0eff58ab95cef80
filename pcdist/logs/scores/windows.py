"""Scores of consecutive rows: each number's level and roughness in windows, and its bursts."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcdist.circuit.circuit import Floats, Integers
from pcdist.logs.scores.hypotheses import Singles

BURST_ROWS = (1, 4, 16, 64, 256, 1024)
"""The lengths at which bursts are looked for."""
_FEWEST_BURST_BLOCKS = 12
NEIGHBOURS = 10
_MOST_CANDIDATES = 2000
_RIDGE = 0.05
_CLIPPED = 6


class Course(NamedTuple):
    """How some numbers went through a run. The last axis of each array is the columns."""

    levels: Singles
    """The mean in each block of rows, without spikes of a single row."""
    roughness: Singles
    """The mean step from one value to the next in each block."""
    bursts: Singles
    """For each of `BURST_ROWS`, the furthest that a mean of so many rows stands out from both its neighbours."""
    longest_gaps: Singles
    longest_holds: Singles
    """The most rows in a row without a value, and with the same value."""
    finest_steps: Singles
    """The least by which a value changes from one row to the next. It is infinite for a constant."""

    @classmethod
    def of(cls, values: Singles, blocks: int) -> "Course":
        """`values` is rows by columns, with NaN for a gap. What has no value is NaN here too."""
        present = ~np.isnan(values)
        held = _held(values, present)
        starts = block_edges(len(values), blocks)[:-1]
        counts = np.add.reduceat(present, starts, dtype=np.float32)
        counts[counts == 0] = np.nan
        steps = abs(np.diff(held, axis=0, prepend=held[1:2] if len(held) > 1 else held))
        sums = np.array([np.add.reduceat(each * present, starts) for each in (_despiked(held), steps)])
        levels, roughness = (sums / counts).astype(np.float32)
        bursts = np.array([_largest_burst(held, rows) for rows in BURST_ROWS])
        finest_steps = steps.min(axis=0, where=steps > 0, initial=np.inf)
        return cls(levels, roughness, bursts, _longest(~present), _longest((steps == 0) & present), finest_steps)


def block_edges(rows: int, blocks: int) -> Integers:
    """The first row of each block, and the number of all."""
    return np.arange(blocks + 1) * rows // blocks


def window_means(blocks: Floats, width: int) -> tuple[Floats, Floats]:
    """Of windows of `width` blocks that overlap by half, and the middle of each as a share of the run."""
    present = ~np.isnan(blocks)
    sums, counts = (np.pad(each, ((1, 0), (0, 0))).cumsum(axis=0) for each in (np.nan_to_num(blocks), present))
    count = min(max(2 * len(blocks) // width - 1, 2), len(blocks) - width + 1)
    starts = np.linspace(0, len(blocks) - width, count).round().astype(int)
    filled = counts[starts + width] - counts[starts]
    means = (sums[starts + width] - sums[starts]) / np.where(filled, filled, np.nan)
    return means, (starts + width / 2) / len(blocks)


def nearest_residuals(windows: Floats, places: Floats, run: Integers) -> Floats:
    """Each window less the mean of those that lie nearest to it in `places`, in the other runs but the last."""
    candidates = np.flatnonzero(run < run[-1])
    candidates = candidates[:: 1 + len(candidates) // _MOST_CANDIDATES]
    known = places[candidates].astype(np.float32)
    squares, residuals = (known**2).sum(axis=1), np.empty_like(windows)
    for number in range(run[-1] + 1):
        own, is_other = run == number, run[candidates] != number
        distances = np.where(is_other, squares, np.inf) - 2 * places[own].astype(np.float32) @ known.T
        # As many from each other run for every run, or runs that repeat exactly would favour the last.
        others = run[-1] - (number < run[-1])
        count = min(others * round(NEIGHBOURS / run[-1]) if run[-1] <= NEIGHBOURS else NEIGHBOURS, is_other.sum())
        nearest = candidates[np.argpartition(distances, count - 1, axis=1)[:, :count]]
        residuals[own] = windows[own] - windows[nearest].mean(axis=1)
    return residuals


def linear_residuals(windows: Floats, run: Integers) -> Floats:
    """Each number of a window less what its others imply, by a ridge regression on the other runs but the last."""
    teaches = np.arange(run[-1] + 1) < run[-1]
    parts = [windows[run == number].clip(-_CLIPPED, _CLIPPED) for number in range(run[-1] + 1)]
    means = np.array([part.mean(axis=0) for part in parts]) * teaches[:, None]
    products = np.array([part.T @ part / len(part) for part in parts]) * teaches[:, None, None]
    all_means, all_products, residuals = means.sum(axis=0), products.sum(axis=0), np.empty_like(windows)
    for number, others in enumerate(teaches.sum() - teaches):
        mean = (all_means - means[number]) / others
        covariance = (all_products - products[number]) / others - np.outer(mean, mean)
        precision = np.linalg.inv(covariance + _RIDGE * np.eye(len(mean)))
        residuals[run == number] = (windows[run == number] - mean) @ precision / np.diag(precision)
    return residuals


def _held(values: Singles, present: NDArray[np.bool_]) -> Singles:
    """With each gap filled by the value before it, or else by the first."""
    if present.all():
        return values
    latest = _latest(present)
    return np.take_along_axis(values, np.where(latest < 0, present.argmax(axis=0), latest), axis=0)


def _latest(holds: NDArray[np.bool_]) -> NDArray[np.int32]:
    """For each cell, the last row up to it where something holds, or −1."""
    return np.maximum.accumulate(np.where(holds, np.arange(len(holds), dtype=np.int32)[:, None], -1), axis=0)


def _longest(holds: NDArray[np.bool_]) -> Singles:
    """For each column, the most consecutive rows in which something holds."""
    lengths, some = np.zeros(holds.shape[1], np.float32), holds.any(axis=0)
    lengths[some] = (np.arange(len(holds), dtype=np.int32)[:, None] - _latest(~holds[:, some])).max(axis=0)
    return lengths


def _despiked(values: Singles) -> Singles:
    """The running median of three."""
    if len(values) < 3:
        return values
    before, own, after = values[:-2], values[1:-1], values[2:]
    medians = np.maximum(np.minimum(before, own), np.minimum(np.maximum(before, own), after))
    return np.concatenate([medians[:1], medians, medians[-1:]])


def _largest_burst(values: Singles, rows: int) -> Singles:
    blocks = len(values) // rows
    if blocks < _FEWEST_BURST_BLOCKS:
        return np.full(values.shape[1], np.nan, np.float32)
    means = values[: blocks * rows].reshape(blocks, rows, -1).mean(axis=1) if rows > 1 else values
    return abs(means - _despiked(means))[1:-1].max(axis=0)
