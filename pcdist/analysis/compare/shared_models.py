"""A circuit for each of two tables, on one tree, so that the two differ where the tables do and nowhere else."""

from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc

from pcdist.circuit.circuit import Circuit, Floats, Integers
from pcdist.circuit.variables import name_order
from pcdist.learn.jpt.circuit import tree_circuit
from pcdist.learn.jpt.tree_growth import JptLearning
from pcdist.learn.nyga import HistogramPieces
from pcdist.learn.options import JptOptions
from pcdist.logs.two_sample.pair import LogPair
from pcdist.table.table import Table

_MOST_CELLS, _MOST_ROWS = 400_000, 50_000
"""Of each table."""
_MOST_LEAVES, _SPLIT_COLUMNS = 12, 40
_QUANTILES = 12
"""The circuits only illustrate, so they are kept small enough to learn and to draw at once."""
_CLEAR = 1e-3
"""Counts that are less likely than this belong to a column that has changed, also if no cause names it."""


def shared_models(
    logs: LogPair, names: Sequence[str], changed: Collection[str], generator: np.random.Generator
) -> tuple[Circuit, Circuit]:
    """The tree and its quantiles are learned from both tables, and each table counts its own rows in them.

    A number that has not changed keeps the pooled counts, since two sets of counts would differ by their noise.
    """
    names = sorted(names, key=name_order)
    most = min(_MOST_ROWS, max(_MOST_CELLS // len(names), 200))
    p, q = (table.take(generator.permutation(table.rows)[:most]).select(names) for table in (logs.p, logs.q))
    sides = [np.repeat([True, False], [p.rows, q.rows]), np.repeat([False, True], [p.rows, q.rows])]
    values = np.concatenate([p.values, q.values])
    present = np.isfinite(values)
    _fill_gaps(values, present, generator)
    leaf, pooled = _tree(Table(p.variables, values), changed)

    counts = []
    for column, (variable, pieces) in enumerate(zip(p.variables, pooled, strict=True)):
        piece = _piece_of_rows(pieces, leaf, values[:, column])
        own = np.array(
            [np.bincount(piece[side & present[:, column]], minlength=len(pieces.leaf)) for side in sides]
        )
        differs = bool(variable.labels) or variable.name in changed or _chance(own, pieces.leaf) < _CLEAR
        counts.append(own if differs else np.array([pieces.rows, pieces.rows]))
    counts_of_p, counts_of_q = zip(*counts, strict=True)
    leaf_rows_of_p, leaf_rows_of_q = (np.bincount(leaf[side], minlength=leaf.max() + 1) for side in sides)
    return _circuit(p, leaf_rows_of_p, pooled, counts_of_p), _circuit(p, leaf_rows_of_q, pooled, counts_of_q)


def _fill_gaps(values: Floats, present: NDArray[np.bool_], generator: np.random.Generator) -> None:
    """With random values of the same column, since the tree takes no gaps. They are not counted."""
    for column in np.flatnonzero(~present.all(axis=0)).tolist():
        known, gaps = values[present[:, column], column], ~present[:, column]
        values[gaps, column] = generator.choice(known, gaps.sum()) if len(known) else 0


def _tree(table: Table, changed: Collection[str]) -> tuple[Integers, list[HistogramPieces]]:
    """Each row's leaf, and each column's pieces. Of many columns, the changed ones are the first to split on."""
    leading = sorted(table.variable_index, key=lambda name: name not in changed)[:_SPLIT_COLUMNS]
    leaf_rows = max(table.rows // _MOST_LEAVES, 20)
    options = JptOptions(
        min_samples_per_leaf=leaf_rows,
        min_samples_per_quantile=max(leaf_rows // _QUANTILES, 10),
        features=leading,
        targets=leading,
    )
    return JptLearning(table, options).leaves_and_pieces()


def _piece_of_rows(pieces: HistogramPieces, leaf: Integers, values: Floats) -> Integers:
    piece, first_pieces = np.empty(len(leaf), int), np.searchsorted(pieces.leaf, np.arange(leaf.max() + 2))
    for number, (first, end) in enumerate(pairwise(first_pieces)):
        inside, edges = leaf == number, pieces.lower[first + 1 : end]
        piece[inside] = first + np.searchsorted(edges, values[inside], side="right")
    return piece


def _chance(counts: Integers, leaf: Integers) -> float:
    """Of such different counts within the leaves, by χ²."""
    totals = np.array([np.bincount(leaf, side) for side in counts])[:, leaf]
    expected = counts.sum(axis=0) * totals / totals.sum(axis=0).clip(1)
    square = ((counts - expected) ** 2 / expected.clip(1e-9)).sum()
    return float(chdtrc(max(len(leaf) - leaf[-1] - 1, 1), square))


def _circuit(
    table: Table, leaf_rows: Integers, pooled: list[HistogramPieces], counts: Sequence[Integers]
) -> Circuit:
    """Without the leaves and pieces that this table lacks. Where it has only gaps, the pooled counts stand."""
    number, columns = np.cumsum(leaf_rows > 0) - 1, []
    for pieces, own in zip(pooled, counts, strict=True):
        own = np.where(np.bincount(pieces.leaf, own)[pieces.leaf] > 0, own, pieces.rows)
        rows: NDArray[Any] = own / np.bincount(pieces.leaf, own)[pieces.leaf] * leaf_rows[pieces.leaf]
        kept = rows > 0
        columns.append(
            HistogramPieces(number[pieces.leaf[kept]], pieces.lower[kept], pieces.upper[kept], rows[kept])
        )
    return tree_circuit(table.variables, leaf_rows[leaf_rows > 0], columns)
