"""The L1 distance of two circuits or tables. A table is first learned from."""

import math
from collections.abc import Callable
from typing import Any, Unpack

from pcdist import keywords
from pcdist.analysis.compare.comparison import CompareArguments, CompareOptions, Comparison
from pcdist.analysis.compare.sides import jointly_typed
from pcdist.bridge.sides import Side, read_sides
from pcdist.circuit.circuit import Circuit
from pcdist.computation import Computation, Nested, Report, Round, Shard, State, run
from pcdist.distance.exact import WORK_LIMIT_SECONDS, ExactL1
from pcdist.distance.result import Distance
from pcdist.errors import blaming
from pcdist.learn.keeper import Keeper, MemoryKeeper, with_warnings_of
from pcdist.runtime.base_models import spelt_out
from pcdist.table.table import Table

LEARNING_SHARE = 0.5


@spelt_out(CompareArguments)
def compare(
    p: Any,
    q: Any,
    *,
    progress: Callable[[Report[Comparison]], None] | None = None,
    **options: Unpack[keywords.CompareArguments],
) -> Comparison:
    """Like `l1`, but each side may also be a table: a path, a data frame or a `Table`.

        pcdist.compare("monday.csv", "friday.csv", learner="jpt").total_variation

    The options are those of `l1`, and `learner`. Learning does not count towards `time_limit`.
    """
    checked = CompareArguments.checked(**options)
    return run(Comparing(*read_sides(p, q, checked), checked), progress)


class Comparing(Computation[Comparison]):
    """A round with a shard for each table, and then those of ExactL1, to which alone the time limit applies."""

    def __init__(
        self,
        p: Side,
        q: Side,
        options: CompareOptions,
        *,
        keeper: Keeper | None = None,
        work_limit_seconds: float = WORK_LIMIT_SECONDS,
    ) -> None:
        self._options, self._keeper, self._work_limit = options, keeper or MemoryKeeper(), work_limit_seconds
        self._exact_l1: ExactL1 | None = None
        if isinstance(p, Circuit) and isinstance(q, Circuit):
            self.time_limit, self._own_limit = options.time_limit, math.inf
            self._exact_l1 = ExactL1(p, q, options, work_limit_seconds=work_limit_seconds)
        else:
            self._own_limit = options.time_limit or math.inf
            p, q = jointly_typed(p, q, options)
        sides = {"p": p, "q": q}
        self._given = {name: side for name, side in sides.items() if isinstance(side, Circuit)}
        self._tables = {name: side for name, side in sides.items() if isinstance(side, Table)}
        self._learners = {name: self._learner(name) for name in self._tables}

    def circuits(self, result: Comparison) -> tuple[Circuit, Circuit]:
        """The two circuits that were compared, for instance to `explain` them."""
        return self._circuits({"p": result.p, "q": result.q})

    def start(self) -> Round:
        learning = Round({}, [Shard({"side": name, "nested": None, "progress": 0.0}) for name in self._tables])
        return learning if learning.shards else self.gather(learning)

    def advance(self, state: State, seconds: float) -> Shard:
        return (
            self._learn(state, seconds) if "side" in state else self._exact(state["ids"]).advance(state, seconds)
        )

    def gather(self, finished: Round) -> Round:
        if "ids" in finished.summary:
            return self._exact(finished.summary["ids"]).gather(finished)
        ids = {name: circuit.id for name, circuit in self._given.items()}
        ids |= {shard.state["side"]: shard.state["circuit"] for shard in finished.shards}
        return self._exact(ids).start(ids=ids)

    def report(self, current: Round) -> Report[Comparison]:
        if "ids" not in current.summary:
            learned = sum(shard.state["progress"] for shard in current.shards) / len(current.shards)
            return Report(LEARNING_SHARE * learned, None)
        ids, before = current.summary["ids"], LEARNING_SHARE if self._tables else 0.0
        progress, distance, sufficient = self._exact(ids).report(current)
        assert distance is not None
        return Report(before + (1 - before) * progress, Comparison(**dict(distance), **ids), sufficient)

    def conclude(self, last: Round, seconds: float) -> Comparison:
        ids = last.summary["ids"]
        return Comparison(**dict(self._exact(ids).conclude(last, seconds)), **ids)

    def _learner(self, side: str) -> Computation[Circuit]:
        from pcdist.learn.learners import learning  # It imports polars, which two circuits do not need.

        with blaming(f"In {side}"):
            return learning(self._options.learner, self._tables[side])

    def _learn(self, state: State, seconds: float) -> Shard:
        side = state["side"]
        nested, (progress, circuit, _) = Nested(self._learners[side]).step(state["nested"], seconds)
        if nested or circuit is None:
            return Shard(state | {"nested": nested, "progress": progress})
        self._keeper.keep(with_warnings_of(self._tables[side], circuit), side)
        return Shard({"side": side, "circuit": circuit.id, "progress": 1.0}, finished=True)

    def _circuits(self, ids: dict[str, str]) -> tuple[Circuit, Circuit]:
        p, q = (self._given.get(side) or self._keeper.circuit(ids[side]) for side in "pq")
        return p, q

    def _exact(self, ids: dict[str, str]) -> Nested[Distance]:
        if self._exact_l1 is None:
            self._exact_l1 = ExactL1(*self._circuits(ids), self._options, work_limit_seconds=self._work_limit)
        return Nested(self._exact_l1, self._own_limit)
