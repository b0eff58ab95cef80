"""The certain distance between two models, of which one or both are first learned from a table."""

import math
from dataclasses import replace
from functools import cached_property

from pcdist.analysis.compare.comparison import CompareOptions, Comparison
from pcdist.analysis.compare.sides import check_scope, typed_like
from pcdist.analysis.retraining import Retraining, tables_to_learn
from pcdist.bridge.sides import Side
from pcdist.circuit.circuit import Circuit
from pcdist.computation import Computation, Nested, Report, Round, Shard, State
from pcdist.distance.exact import ExactL1
from pcdist.distance.options import ExactOptions, ScopeOptions
from pcdist.distance.result import Distance
from pcdist.errors import blaming
from pcdist.learn.keeper import Keeper, with_warnings_of
from pcdist.learn.learners import learning
from pcdist.learn.options import JptOptions, NygaOptions
from pcdist.logs.two_sample.design import permutation_design
from pcdist.logs.two_sample.pair import LogPair
from pcdist.logs.two_sample.result import Noise
from pcdist.table.table import Table

_LEARNED, _RETRAINED = 0.15, 0.6
"""Of the progress."""
_RESPLITS, _FEW_RESPLITS, _MANY_CELLS = 9, 3, 300_000
_NOISE_TOLERANCE, _NOISE_SECONDS = 0.005, 2.0


class BetweenModels(Computation[Comparison]):
    """A round that learns from each table, one that retrains for the noise, and then those of ExactL1.

    A round's summary has `learned` after the first, and `noise` after the second. The time limit is for the last.
    """

    def __init__(
        self, p: Side, q: Side, options: CompareOptions, keeper: Keeper, work_limit_seconds: float
    ) -> None:
        self._options, self._keeper, self._work_limit = options, keeper, work_limit_seconds
        self._learner = options.learner or JptOptions()
        self._exact_l1: ExactL1 | None = None
        self._logs: LogPair | None = None
        if isinstance(p, Table) and isinstance(q, Table):
            self._logs = LogPair(p, q, options, options.group, as_written=True)
            names = self._logs.p.variable_index.keys() - self._logs.left_out
            p, q = tables_to_learn(self._logs, names, self._learner, options)
        elif isinstance(p, Table) and isinstance(q, Circuit):
            p = typed_like(q, p, options)
        elif isinstance(p, Circuit) and isinstance(q, Table):
            q = typed_like(p, q, options)
        sides = {"p": p, "q": q}
        self._given = {name: side for name, side in sides.items() if isinstance(side, Circuit)}
        self._tables = {name: side for name, side in sides.items() if isinstance(side, Table)}
        self._learners = {name: self._learning(name) for name in self._tables}
        check_scope(p, q, options)

    def start(self) -> Round:
        return Round({}, [Shard({"side": name, "nested": None, "progress": 0.0}) for name in self._tables])

    def advance(self, state: State, seconds: float) -> Shard:
        if "side" in state:
            return self._learn(state, seconds)
        return (self._exact(state["learned"]) if "noise" in state else self._retraining).advance(state, seconds)

    def gather(self, finished: Round) -> Round:
        if "noise" in finished.summary:
            return self._exact(finished.summary["learned"]).gather(finished)
        if "learned" in finished.summary:
            learned = finished.summary["learned"]
            distances = self._retraining.conclude(self._retraining.gather(finished), 0)
            noise = Noise.of([distance.l1 for distance in distances])
            return self._exact(learned).start(learned=learned, noise=noise.model_dump())
        learned = {shard.state["side"]: shard.state["learned"] for shard in finished.shards}
        if sum(table.rows for table in self._tables.values()) > 1:
            return self._retraining.start(learned=learned)
        return self._exact(learned).start(learned=learned, noise=None)

    def report(self, current: Round) -> Report[Comparison]:
        if "learned" not in current.summary:
            learning_progress = sum(shard.state["progress"] for shard in current.shards) / len(current.shards)
            return Report(_LEARNED * learning_progress, None)
        if "noise" not in current.summary:
            return Report(_LEARNED + (_RETRAINED - _LEARNED) * self._retraining.report(current).progress, None)
        progress, distance, sufficient = self._exact(current.summary["learned"]).report(current)
        comparison = None if distance is None else self._comparison(distance, current.summary)
        return Report(_RETRAINED + (1 - _RETRAINED) * progress, comparison, sufficient)

    def conclude(self, last: Round, seconds: float) -> Comparison:
        return self._comparison(self._exact(last.summary["learned"]).conclude(last, seconds), last.summary)

    def _comparison(self, distance: Distance, summary: State) -> Comparison:
        ids = {side: circuit.id for side, circuit in self._given.items()}
        ids |= {side: learned["id"] for side, learned in summary["learned"].items()}
        if self._logs:
            left_out = self._logs.left_out
        else:
            (table,) = self._tables.values()
            left_out = dict(table.left_out)
        return Comparison(**dict(distance), **ids, noise=summary["noise"], left_out=left_out)

    def _learning(self, side: str) -> Computation[Circuit]:
        with blaming(f"In {side}"):
            return learning(self._learner, self._tables[side])

    def _learn(self, state: State, seconds: float) -> Shard:
        side = state["side"]
        nested, (progress, circuit, _) = Nested(self._learners[side]).step(state["nested"], seconds)
        if nested or circuit is None:
            return Shard(state | {"nested": nested, "progress": progress})
        circuit = with_warnings_of(self._tables[side], circuit)
        self._keeper.keep(circuit, side)
        learned = {"id": circuit.id, "warnings": list(circuit.warnings)}
        return Shard({"side": side, "learned": learned, "progress": 1.0}, finished=True)

    @cached_property
    def _retraining(self) -> Nested[list[Distance]]:
        """The units of two tables are permuted, and those of a single one between its halves."""
        options = self._options
        if len(self._tables) == 2:
            p, q = self._tables.values()
        else:
            (table,) = self._tables.values()
            p, q = table.take(slice(table.rows // 2)), table.take(slice(table.rows // 2, None))
        logs = self._logs or LogPair(p, q, ScopeOptions(variables=list(p.variable_index)))
        units = permutation_design(logs, options.significance, options.block_length).views[0].of_row
        is_quick = (
            isinstance(self._learner, JptOptions | NygaOptions) and p.values.size + q.values.size < _MANY_CELLS
        )
        seconds = min(_NOISE_SECONDS, (options.time_limit or math.inf) / 20)
        exact = ExactOptions(
            variables=options.variables, given=options.given, tolerance=_NOISE_TOLERANCE, time_limit=seconds
        )
        numbers = range(1, 1 + (_RESPLITS if is_quick else _FEW_RESPLITS))
        return Nested(Retraining((p, q), units, self._learner, exact, numbers, options.seed or 0))

    def _exact(self, learned: State) -> Nested[Distance]:
        """A kept circuit has the warnings of whichever table gave it first, so they come from the state."""
        if self._exact_l1 is None:
            p, q = (
                self._given.get(side)
                or replace(self._keeper.circuit(learned[side]["id"]), warnings=tuple(learned[side]["warnings"]))
                for side in "pq"
            )
            self._exact_l1 = ExactL1(p, q, self._options, work_limit_seconds=self._work_limit)
        return Nested(self._exact_l1)
