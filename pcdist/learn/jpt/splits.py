"""The best split of a tree's node on one column.

A split's gain is the mean, over the targets, of the share of impurity that it removes: variance for numbers,
Gini impurity for labels. Shares have no units, so the scale of a column cannot matter.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcdist.circuit.circuit import Floats, Integers
from pcdist.learn.nyga import TIE
from pcdist.runtime.kernel import inner_kernel, kernel
from pcdist.runtime.prefetch import prefetch_row

_ROWS_AHEAD = 16


class Targets(NamedTuple):
    """The targets that vary within a node, with a row for each of the node's rows."""

    numbers: Floats
    """Each column has mean 0, and its squares add up to 1."""
    labels: Integers
    """Indices into `label_rows` and `label_weight`. No two columns share one."""
    label_rows: Floats
    label_weight: Floats
    """1 / (rows × the Gini impurity of the label's column)."""
    columns: int
    """All targets, the constant ones too."""


class Split(NamedTuple):
    """The rows with a value from `lower` to `upper` go to the left."""

    gain: float
    lower: float
    upper: float


def node_targets(numbers: Floats, labels: Floats) -> Targets:
    """From a node's numeric and symbolic target columns. `numbers` is overwritten."""
    rows, columns = len(numbers), numbers.shape[1] + labels.shape[1]
    _standardise(numbers)
    codes = np.empty(labels.shape, np.int64)
    counts, weights, used = [np.empty(0)], [np.empty(0)], 0
    for column in range(labels.shape[1]):
        _, code, count = np.unique(labels[:, column], return_inverse=True, return_counts=True)
        codes[:, column] = code + used
        used += len(count)
        counts.append(count.astype(np.float64))
        weights.append(np.full(len(count), 1 / (rows - count @ count / rows) if len(count) > 1 else 0.0))
    return Targets(numbers, codes, np.concatenate(counts), np.concatenate(weights), columns)


def best_split(feature: Floats, targets: Targets, fewest: int, *, single_label: bool) -> Split | None:
    """A threshold or, with `single_label`, one label against the rest if some label has enough rows."""
    order = np.argsort(feature)
    ordered = feature[order]
    for isolate in (True, False) if single_label else (False,):
        sums, seen = np.zeros(targets.numbers.shape[1]), np.zeros(len(targets.label_rows))
        gain, last = _scan(ordered, order, targets, fewest, isolate, sums, seen)
        if last >= 0:
            return Split(gain, float(ordered[last if isolate else 0]), float(ordered[last]))
    return None


@kernel
def _standardise(numbers: Floats) -> None:
    """Give each column mean 0 and a sum of squares of 1, or 0 if it is constant, without overflow."""
    rows, columns = numbers.shape
    origin, reach, mean, squares = np.zeros(columns), np.zeros(columns), np.zeros(columns), np.zeros(columns)
    for column in range(columns):
        origin[column] = numbers[0, column]
    for row in range(rows):
        for column in range(columns):
            numbers[row, column] -= origin[column]
            reach[column] = max(reach[column], abs(numbers[row, column]))
    for row in range(rows):
        for column in range(columns):
            numbers[row, column] /= reach[column] if reach[column] else 1.0
            mean[column] += numbers[row, column]
            squares[column] += numbers[row, column] ** 2
    for column in range(columns):
        mean[column] /= rows
        squares[column] = (squares[column] - rows * mean[column] ** 2) ** -0.5 if reach[column] else 0.0
    for row in range(rows):
        for column in range(columns):
            numbers[row, column] = (numbers[row, column] - mean[column]) * squares[column]


@inner_kernel
def _scan(
    ordered: Floats,
    order: NDArray[np.intp],
    targets: Targets,
    fewest: int,
    isolate: bool,
    sums: Floats,
    seen: Floats,
) -> tuple[float, int]:
    """The best gain and the last position of its left side, or -1.

    Moving k of n rows to the left removes n / (k (n − k)) × Σ (left sum − k × mean)² of impurity, where the sum
    is over the numeric targets and over the weighted indicators of all labels. For labels, the square is expanded
    into three totals, which a row updates in constant time.
    """
    numbers, labels, label_rows, label_weight, columns = targets
    rows = len(order)
    all_by_all = left_by_left = left_by_all = 0.0
    for label in range(len(label_rows)):
        all_by_all += label_weight[label] * label_rows[label] ** 2
    best_gain, best, first = -1.0, -1, 0
    for position in range(rows):
        row, ahead = order[position], order[min(position + _ROWS_AHEAD, rows - 1)]
        prefetch_row(numbers, ahead)
        prefetch_row(labels, ahead)
        for column in range(len(sums)):
            sums[column] += numbers[row, column]
        for column in range(labels.shape[1]):
            label = labels[row, column]
            left_by_left += label_weight[label] * (2 * seen[label] + 1)
            left_by_all += label_weight[label] * label_rows[label]
            seen[label] += 1
        if position + 1 < rows and ordered[position + 1] == ordered[position]:
            continue
        left = position + 1 - first
        if min(left, rows - left) >= fewest:
            share = left / rows
            removed = left_by_left - 2 * share * left_by_all + share * share * all_by_all
            for column in range(len(sums)):
                removed += sums[column] * sums[column]
            gain = removed / (share * (rows - left) * columns)
            if gain > best_gain + TIE:
                best_gain, best = gain, position
        if isolate:
            for column in range(len(sums)):
                sums[column] = 0.0
            for earlier in range(first, position + 1):
                for column in range(labels.shape[1]):
                    seen[labels[order[earlier], column]] = 0.0
            left_by_left, left_by_all, first = 0.0, 0.0, position + 1
    return best_gain, best
