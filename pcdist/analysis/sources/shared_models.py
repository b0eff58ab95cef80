"""A circuit for each of two tables, on one tree, so that the two differ where the tables do and nowhere else."""

from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc

from pcdist.analysis.sources.logs import Logs
from pcdist.circuit.circuit import Circuit, Floats, Integers
from pcdist.circuit.variables import name_order
from pcdist.learn.jpt.circuit import tree_circuit
from pcdist.learn.jpt.tree_growth import JptLearning
from pcdist.learn.nyga import Pieces
from pcdist.learn.options import JptOptions
from pcdist.table.table import Table

_MOST_CELLS, _MOST_ROWS = 400_000, 50_000
"""Of each table."""
_MOST_LEAVES, _SPLIT_COLUMNS = 12, 40
_QUANTILES = 12
_CLEAR = 1e-3


def shared_models(
    logs: Logs, names: Sequence[str], changed: Collection[str], generator: np.random.Generator
) -> tuple[Circuit, Circuit]:
    """The tree and its quantiles are learned from both tables, and each table counts its own rows in them.

    A number that has not changed keeps the pooled counts, since two sets of counts would differ by their noise.
    """
    names = sorted(names, key=name_order)
    most = min(_MOST_ROWS, max(_MOST_CELLS // len(names), 200))
    sides = [table.take(generator.permutation(table.rows)[:most]).select(names) for table in (logs.p, logs.q)]
    variables, in_q = sides[0].variables, np.repeat([False, True], [side.rows for side in sides])
    values = np.concatenate([side.values for side in sides])
    present = np.isfinite(values)
    for column in np.flatnonzero(~present.all(axis=0)).tolist():
        known, gaps = values[present[:, column], column], ~present[:, column]
        values[gaps, column] = generator.choice(known, gaps.sum()) if len(known) else 0
    leading = sorted(names, key=lambda name: name not in changed)[:_SPLIT_COLUMNS]
    fewest = max(len(values) // _MOST_LEAVES, 20)
    options = JptOptions(
        min_samples_per_leaf=fewest,
        min_samples_per_quantile=max(fewest // _QUANTILES, 10),
        features=leading,
        targets=leading,
    )
    leaf, pooled = JptLearning(Table(variables, values), options).leaves_and_pieces()
    counts = []
    for column, (variable, pieces) in enumerate(zip(variables, pooled, strict=True)):
        piece = _piece_of_rows(pieces, leaf, values[:, column])
        own = np.array(
            [np.bincount(piece[side & present[:, column]], minlength=len(pieces.leaf)) for side in (~in_q, in_q)]
        )
        differs = bool(variable.labels) or variable.name in changed or _chance(own, pieces.leaf) < _CLEAR
        counts.append(own if differs else np.array([pieces.rows] * 2))
    p, q = (
        _circuit(
            sides[0], np.bincount(leaf[side], minlength=leaf.max() + 1), pooled, [each[at] for each in counts]
        )
        for at, side in enumerate((~in_q, in_q))
    )
    return p, q


def _piece_of_rows(pieces: Pieces, leaf: Integers, values: Floats) -> Integers:
    found, starts = np.empty(len(leaf), int), np.searchsorted(pieces.leaf, np.arange(leaf.max() + 2))
    for at, (first, end) in enumerate(pairwise(starts)):
        found[leaf == at] = first + np.searchsorted(
            pieces.lower[first + 1 : end], values[leaf == at], side="right"
        )
    return found


def _chance(counts: Integers, leaf: Integers) -> float:
    """Of such different counts within the leaves, by χ²."""
    totals = np.array([np.bincount(leaf, side) for side in counts])[:, leaf]
    expected = counts.sum(axis=0) * totals / totals.sum(axis=0).clip(1)
    square = ((counts - expected) ** 2 / expected.clip(1e-9)).sum()
    return float(chdtrc(max(len(leaf) - leaf[-1] - 1, 1), square))


def _circuit(table: Table, leaf_rows: Integers, pooled: list[Pieces], counts: list[NDArray[np.int64]]) -> Circuit:
    """Without the leaves and pieces that this table lacks. Where it has only gaps, the pooled counts stand."""
    number, columns = np.cumsum(leaf_rows > 0) - 1, []
    for pieces, own in zip(pooled, counts, strict=True):
        own = np.where(np.bincount(pieces.leaf, own)[pieces.leaf] > 0, own, pieces.rows)
        rows: NDArray[Any] = own / np.bincount(pieces.leaf, own)[pieces.leaf] * leaf_rows[pieces.leaf]
        kept = rows > 0
        columns.append(Pieces(number[pieces.leaf[kept]], pieces.lower[kept], pieces.upper[kept], rows[kept]))
    return tree_circuit(table.variables, leaf_rows[leaf_rows > 0], columns)
