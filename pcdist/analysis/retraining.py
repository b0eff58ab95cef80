"""What retraining alone gives: the distances between models of random parts of one pool of rows."""

import time
from collections.abc import Iterable, Sequence

import numpy as np

from pcdist.analysis.sources.logs import Logs, named_in
from pcdist.circuit.circuit import Integers, circuit_state, restored_circuit
from pcdist.computation import Computation, Nested, Report, Round, Shard, State
from pcdist.distance.exact import ExactL1
from pcdist.distance.options import ExactOptions, ScopeOptions
from pcdist.distance.result import Distance
from pcdist.errors import InvalidQuery, blaming
from pcdist.learn.learners import learning
from pcdist.learn.options import JptOptions, LearnerOptions
from pcdist.table.table import Table

REAL_SPLIT = 0
"""The number of the split into the two tables themselves."""
_UNKNOWN = Distance(l1=1.0, lower=0.0, upper=2.0, guarantee="bounded", converged=False, method="none")


class Retraining(Computation[list[Distance]]):
    """A shard for each of the splits `numbers`, which learns two models and then measures their distance."""

    def __init__(
        self,
        tables: tuple[Table, Table],
        unit_of_row: Integers,
        learner: LearnerOptions,
        options: ExactOptions,
        numbers: Sequence[int],
        seed: int,
    ) -> None:
        """The tables have one schema. The units of the first have the lowest numbers."""
        self._tables, self._unit_of_row, self._learner, self._options = tables, unit_of_row, learner, options
        self._numbers, self._seed = numbers, seed

    def start(self) -> Round:
        return Round({}, [Shard({"number": number, "models": [], "nested": None}) for number in self._numbers])

    def advance(self, state: State, seconds: float) -> Shard:
        deadline = time.perf_counter() + seconds
        models, nested = state["models"], state["nested"]
        while len(models) < 2:
            nested, (_, model, _) = Nested(learning(self._learner, self._part(state["number"], len(models)))).step(
                nested, seconds
            )
            models = models if nested or model is None else [*models, circuit_state(model)]
            if (seconds := deadline - time.perf_counter()) <= 0:
                return Shard(state | {"models": models, "nested": nested})
        try:
            exact = ExactL1(restored_circuit(models[0]), restored_circuit(models[1]), self._options)
            nested, (_, distance, _) = Nested(exact).step(nested, seconds)
        except InvalidQuery:
            if state["number"] == REAL_SPLIT:
                raise
            # This split gave one part none of the rows where `given` holds.
            nested, distance = None, _UNKNOWN
        if nested or distance is None:
            return Shard(state | {"models": models, "nested": nested})
        return Shard({"distance": distance.model_dump()}, finished=True)

    def report(self, current: Round) -> Report[list[Distance]]:
        if current.shards:
            return Report(sum(shard.finished for shard in current.shards) / len(current.shards), None)
        return Report(1.0, [Distance.model_validate(state["distance"]) for state in current.summary["shards"]])

    def _part(self, number: int, side: int) -> Table:
        if number == REAL_SPLIT:
            return self._tables[side]
        (p, q), unit = self._tables, self._unit_of_row
        to_q = np.random.default_rng([self._seed, number]).permutation(unit.max() + 1) > unit[: p.rows].max()
        from_p, from_q = np.split(to_q[unit] == side, [p.rows])
        return Table(p.variables, np.concatenate([p.values[from_p], q.values[from_q]]))


def tables_to_learn(
    logs: Logs, names: Iterable[str], learner: LearnerOptions, scope: ScopeOptions
) -> tuple[Table, Table]:
    """These columns, and those that the learner or the scope speak of. It raises if they cannot be learned."""
    needed = {*names, *named_in(scope)}
    if isinstance(learner, JptOptions):
        needed |= {*(learner.targets or ()), *(learner.features or ())}
    logs.p.column_numbers(sorted(needed))
    p, q = (table.select([name for name in table.variable_index if name in needed]) for table in (logs.p, logs.q))
    for side, table in (("p", p), ("q", q)):
        with blaming(f"In {side}"):
            learning(learner, table)
    return p, q
