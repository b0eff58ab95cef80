"""Joint probability trees (Nyga, Picklum, Schierenbeck and Beetz 2023).

The tree is grown level by level, and then each column is fitted in all leaves. A leaf's distributions reach
from the least to the greatest value of its own rows, so no two leaves share a point.
"""

import math
import time
from collections import deque
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from pcdist.circuit.circuit import Circuit, Integers
from pcdist.circuit.variables import name_order
from pcdist.computation import Computation, Report, Round, Shard, State
from pcdist.errors import InvalidInput, InvalidTable, LimitExceeded
from pcdist.learn.jpt.circuit import tree_circuit
from pcdist.learn.jpt.splits import Split, best_split, node_targets
from pcdist.learn.nyga import BALANCED_DEPTH, TIE, HistogramPieces, fit_pieces
from pcdist.learn.options import JptOptions
from pcdist.runtime.threads import parallel_map, thread_count
from pcdist.table.table import Table

MAX_TREE_NODES = 5_000_000
THREADED_ROWS = 10_000
"""A smaller node is searched sooner than a thread wakes up."""
GROWING_SHARE = 0.8
"""Of the progress. The rest is fitting the leaves."""


@dataclass
class _Tree:
    """A working copy of the state. A node is a range of `order`."""

    order: NDArray[np.int32]
    open_nodes: deque[list[int]]
    """Begin, end and depth."""
    leaf_ends: list[int]
    searched: int
    """How many features have been tried on the first open node."""
    best: list[float] | None
    """The best split among them, and its column."""
    pieces: list[HistogramPieces]
    work: float

    @classmethod
    def restored(cls, state: State) -> Self:
        return cls(
            state["order"].copy(),
            deque(state["open_nodes"].tolist()),
            state["leaf_ends"].tolist(),
            state["searched"],
            state["best"],
            [HistogramPieces(*arrays) for arrays in state["pieces"]],
            state["work"],
        )

    def saved(self) -> State:
        return vars(self) | {
            "open_nodes": np.array(self.open_nodes, np.int64),
            "leaf_ends": np.array(self.leaf_ends, np.int64),
            "pieces": [list(pieces) for pieces in self.pieces],
        }

    def bounds(self) -> Integers:
        return np.array([0, *sorted(self.leaf_ends)], np.int64)


class JptLearning(Computation[Circuit]):
    """One shard. The order of the table's columns does not matter."""

    def __init__(self, table: Table, options: JptOptions) -> None:
        self.table, self.options = table, options
        self.names = sorted(table.variable_index, key=name_order)
        self.fewest = _fewest_rows(options.min_samples_per_leaf, table.rows)
        self.features = self._role(options.features, options.targets, "features")
        targets = self._role(options.targets, options.features, "targets")
        self.label_targets = [column for column in targets if table.variables[column].labels]
        self.number_targets = [column for column in targets if not table.variables[column].labels]
        self.max_depth = table.rows if options.max_depth is None else options.max_depth
        self.max_leaves = min(
            options.max_leaves or table.rows, max(table.rows // self.fewest, 1), 2 ** min(self.max_depth, 62)
        )
        self._check_size()

    def start(self) -> Round:
        rows = self.table.rows
        tree = _Tree(np.arange(rows, dtype=np.int32), deque([[0, rows, 0]]), [], 0, None, [], 0.0)
        return Round(shards=[Shard(tree.saved())])

    def advance(self, state: State, seconds: float) -> Shard:
        deadline = time.perf_counter() + seconds
        tree = _Tree.restored(state)
        while len(tree.pieces) < len(self.names):
            if tree.open_nodes:
                self._grow(tree, deadline)
            else:
                self._fit_columns(tree)
            if time.perf_counter() >= deadline:
                break
        return Shard(tree.saved(), len(tree.pieces) == len(self.names))

    def gather(self, finished: Round) -> Round:
        tree = _Tree.restored(finished.shards[0].state)
        return Round({"leaf_rows": np.diff(tree.bounds()), "pieces": finished.shards[0].state["pieces"]})

    def report(self, current: Round) -> Report[Circuit]:
        if not current.shards:
            variables = tuple(self.table.variables[column] for column in self.table.column_numbers(self.names))
            pieces = [HistogramPieces(*arrays) for arrays in current.summary["pieces"]]
            return Report(1.0, tree_circuit(variables, current.summary["leaf_rows"], pieces))
        state = current.shards[0].state
        # A guess at the work that is left could rise, so progress only approaches its share while nodes are open.
        levels = state["work"] / self.table.rows / max(math.log2(self.max_leaves), 1)
        grown = math.tanh(levels) if len(state["open_nodes"]) else 1.0
        return Report(GROWING_SHARE * grown + (1 - GROWING_SHARE) * len(state["pieces"]) / len(self.names), None)

    def leaves_and_pieces(self) -> tuple[Integers, list[HistogramPieces]]:
        """All the work at once, for counting anew: the leaf of each row, and the pieces by column name."""
        tree = _Tree.restored(self.advance(self.start().shards[0].state, math.inf).state)
        leaf = np.empty(self.table.rows, np.int64)
        leaf[tree.order] = np.repeat(np.arange(len(tree.leaf_ends)), np.diff(tree.bounds()))
        return leaf, tree.pieces

    def _grow(self, tree: _Tree, deadline: float) -> None:
        """Split the first open node or make it a leaf, unless time runs out in the search."""
        begin, end, depth = tree.open_nodes[0]
        rows = tree.order[begin:end]
        has_room = len(tree.leaf_ends) + len(tree.open_nodes) < self.max_leaves
        if has_room and depth < self.max_depth and len(rows) >= 2 * self.fewest:
            self._search(tree, rows, depth, deadline)
            if tree.searched < len(self.features):
                return
        tree.open_nodes.popleft()
        if tree.best is None:
            tree.leaf_ends.append(end)
        else:
            split, values = Split(*tree.best[:3]), self.table.values[rows, int(tree.best[3])]
            goes_left = (split.lower <= values) & (values <= split.upper)
            rows[:] = np.concatenate([rows[goes_left], rows[~goes_left]])
            middle = begin + int(np.count_nonzero(goes_left))
            tree.open_nodes.extend([[begin, middle, depth + 1], [middle, end, depth + 1]])
        tree.searched, tree.best = 0, None

    def _search(self, tree: _Tree, rows: NDArray[np.int32], depth: int, deadline: float) -> None:
        values = self.table.values.take(rows, axis=0)
        targets = node_targets(values.take(self.number_targets, axis=1), values.take(self.label_targets, axis=1))
        fewest = max(self.fewest, len(rows) // 4) if depth >= BALANCED_DEPTH else self.fewest

        def search(column: int) -> Split | None:
            is_symbolic = bool(self.table.variables[column].labels)
            return best_split(values[:, column].copy(), targets, fewest, single_label=is_symbolic)

        at_once = thread_count() if len(rows) >= THREADED_ROWS else 1
        while columns := self.features[tree.searched : tree.searched + at_once]:
            for column, split in zip(columns, parallel_map(search, columns), strict=True):
                to_beat = tree.best[0] if tree.best else self.options.min_impurity_improvement
                if split and split.gain > to_beat + TIE:
                    tree.best = [*split, column]
                tree.searched += 1
                tree.work += len(rows) / len(self.features)
            if time.perf_counter() >= deadline:
                return

    def _fit_columns(self, tree: _Tree) -> None:
        """The next ones, one on each thread."""
        names, bounds = self.names[len(tree.pieces) :][: thread_count()], tree.bounds()

        def fit(column: int) -> HistogramPieces:
            values = self.table.values[tree.order, column]
            return fit_pieces(self.table.variables[column], values, bounds, self.options)

        tree.pieces += parallel_map(fit, self.table.column_numbers(names))

    def _role(self, named: list[str] | None, others: list[str] | None, role: str) -> list[int]:
        """The columns that are features or targets: those named, or else all that lack the other role."""
        names = set(named) if named else set(self.names) - set(others or ())
        if not names:
            raise InvalidInput(f"No column is left over for `{role}`. Name some in `{role}` too.")
        return self.table.column_numbers(sorted(names, key=name_order))

    def _check_size(self) -> None:
        if self.max_leaves * (len(self.names) + 1) > MAX_TREE_NODES:
            raise LimitExceeded(
                f"The tree could have {self.max_leaves:,} leaves over {len(self.names):,} columns, which is more "
                f"than {MAX_TREE_NODES:,} nodes. Raise `min_samples_per_leaf`, or set `max_leaves`."
            )
        values = self.table.values
        too_wide = values.max(axis=0) / 2 - values.min(axis=0) / 2 > np.finfo(float).max / 2
        if too_wide.any():
            name = self.table.variables[int(too_wide.argmax())].name
            raise InvalidTable(f"Column {name!r} spans more than the largest float. Rescale it.")


def _fewest_rows(min_samples_per_leaf: float | None, rows: int) -> int:
    if min_samples_per_leaf is None:
        # With more rows, leaves become both more and fuller: their number grows with the fourth root.
        return max(20, math.ceil(rows**0.75))
    if min_samples_per_leaf >= 1:
        return int(min_samples_per_leaf)
    # Rounding first, because 0.07 × 100 is a little more than 7 in floats.
    return max(1, math.ceil(round(min_samples_per_leaf * rows, 6)))
