"""Grows a structure in slices. Its checkpoint is the list of splits, from which any process can rebuild it."""

import time
from functools import cached_property

import numpy as np

from pcdist.circuit.circuit import Circuit, Integers
from pcdist.computation import Shard, State
from pcdist.errors import IncompatibleCircuits
from pcdist.learn.strudel.graph import EdgeSplit, SplitGraph
from pcdist.learn.strudel.information import Information
from pcdist.learn.strudel.options import DEFAULT_MAX_SPLITS, SplitOptions, StrudelMixtureOptions
from pcdist.learn.strudel.sample import Sample
from pcdist.learn.strudel.search import Search
from pcdist.learn.strudel.trees import TreeOnVtree, best_layout, chow_liu_layout, layout_of
from pcdist.table.table import listed

MAX_FLOW_BYTES = 2**30
NEGLIGIBLE_LOSS = 1e-3
"""In nats per validation row. So little is noise, and no reason to keep fewer splits than were asked for."""
OUT_OF_MEMORY = (
    f"Splitting stopped early, because the flows of the rows would take more than {MAX_FLOW_BYTES >> 30} GiB. "
    "Fewer rows allow a larger circuit."
)


class Growth:
    """A state has the `splits` so far, the `size` they lead to, and how many to `keep`, for which `score`."""

    def __init__(self, sample: Sample, options: SplitOptions, structure: Circuit | None) -> None:
        self.sample, self.options = sample, options
        self.max_splits = DEFAULT_MAX_SPLITS if options.max_splits is None else options.max_splits
        if structure is not None:
            _check_names(sample, structure)
        self._given = None if structure is None else layout_of(structure)
        self._search: Search | None = None

    @cached_property
    def layout(self) -> TreeOnVtree:
        if self._given is not None and self.options.reuse == "tree":
            return self._given
        information = Information(self.sample.train)
        matrix = information.matrix(np.arange(len(self.sample.variables)), information.everything)
        return chow_liu_layout(matrix) if self._given is None else best_layout(self._given.vtree, matrix)

    def start(self) -> Shard:
        state = {"splits": np.zeros((0, 3), np.int64), "keep": 0, "score": None, "size": 0, "warnings": []}
        return Shard(state)

    def advance(self, state: State, seconds: float) -> Shard:
        if not self.max_splits:
            return Shard(state, finished=True)
        search, state = self._resumed(state["splits"]), dict(state)
        deadline = time.perf_counter() + seconds
        if state["score"] is None:
            state["score"] = search.score
        while self._step(search, state):
            if time.perf_counter() >= deadline:
                self._search = search
                return Shard({**state, "splits": _array(search.splits), "size": search.size})
        return Shard({**state, "splits": _array(search.splits[: state["keep"]])}, finished=True)

    def progress(self, state: State) -> float:
        """Towards the nearer limit. Validation usually ends the search before either."""
        return min(max(len(state["splits"]) / max(self.max_splits, 1), state["size"] / self.options.max_nodes), 1)

    def structure(self, splits: Integers, *, lean: bool) -> Circuit:
        graph = SplitGraph(self.sample.variables, self.layout)
        for split in splits.tolist():
            graph.split(EdgeSplit(*split), self.options.split_depth)
        return graph.circuit(lean=lean)

    def _step(self, search: Search, state: State) -> bool:
        """Try one more split, and say whether to go on."""
        if (split := search.propose()) is None:
            return False
        search.apply([split], self.options.split_depth)
        if search.size > self.options.max_nodes:
            # A mixture seldom takes all the splits that it is offered.
            if not isinstance(self.options, StrudelMixtureOptions):
                state["warnings"] = [f"Splitting stopped early, at `max_nodes` ({self.options.max_nodes:,})."]
            return False
        if search.flow_bytes > MAX_FLOW_BYTES:
            state["warnings"] = [OUT_OF_MEMORY]
            return False
        made, score = len(search.splits), search.score
        if self._worth_keeping(made, score, state["score"]):
            state["keep"], state["score"] = made, score
        return made < self.max_splits and made - state["keep"] < self.options.patience

    def _worth_keeping(self, made: int, score: float, best: float) -> bool:
        if self.sample.validation is None:
            return True
        if made == self.options.max_splits:
            return score >= best - NEGLIGIBLE_LOSS * len(self.sample.validation)
        return score > best + 1e-12 * abs(score)

    def _resumed(self, splits: Integers) -> Search:
        """The search is deterministic, so the live one is of use unless it is ahead of the checkpoint."""
        search, self._search = self._search, None
        if search is None or len(search.splits) > len(splits):
            variables, train, validation = self.sample
            held = train[:0] if validation is None else validation
            search = Search(SplitGraph(variables, self.layout), train, held, self.options.pseudocount)
        search.apply(
            [EdgeSplit(*split) for split in splits[len(search.splits) :].tolist()], self.options.split_depth
        )
        return search


def _array(splits: list[EdgeSplit]) -> Integers:
    return np.array(splits, np.int64).reshape(-1, 3)


def _check_names(sample: Sample, structure: Circuit) -> None:
    columns, variables = {variable.name for variable in sample.variables}, set(structure.variable_index)
    if columns != variables:
        sides = (("table", columns - variables), ("structure", variables - columns))
        extras = "; ".join(f"only the {side} has {listed(sorted(names))}" for side, names in sides if names)
        raise IncompatibleCircuits(f"The table's columns are not the structure's variables: {extras}.")
