"""What retraining alone gives: the distances between models of random parts of one pool of rows."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from pcdist.circuit.circuit import Integers, circuit_state, restored_circuit
from pcdist.circuit.variables import Variable
from pcdist.computation import Computation, Nested, Report, Round, Shard, State
from pcdist.distance.exact import ExactL1
from pcdist.distance.options import ExactOptions, ScopeOptions
from pcdist.distance.result import Distance
from pcdist.errors import InvalidQuery, blaming
from pcdist.learn.learners import learning, named_columns
from pcdist.learn.options import JptOptions, LearnerOptions, NygaOptions
from pcdist.logs.two_sample.pair import LogPair
from pcdist.logs.two_sample.scope import named_in
from pcdist.table.table import OWN_VALUES, Table

REAL_SPLIT = 0
"""The number of the split into the two tables themselves."""
_MOST_UNORDERED = 64
"""An integer column with more values is a count or a reading, whose neighbours are alike."""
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
            learner = Nested(learning(self._learner, self._part(state["number"], side=len(models))))
            nested, (_, model, _) = learner.step(nested, seconds)
            if not nested and model is not None:
                models = [*models, circuit_state(model)]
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
        """The rows that a split gives to p (side 0) or to q (side 1)."""
        if number == REAL_SPLIT:
            return self._tables[side]
        (p, q), unit = self._tables, self._unit_of_row
        last_of_p = unit[: p.rows].max()
        unit_in_q = np.random.default_rng([self._seed, number]).permutation(unit.max() + 1) > last_of_p
        from_p, from_q = np.split(unit_in_q[unit] == side, [p.rows])
        return Table(p.variables, np.concatenate([p.values[from_p], q.values[from_q]]))


def tables_to_learn(
    logs: LogPair, names: Iterable[str], learner: LearnerOptions, scope: ScopeOptions
) -> tuple[Table, Table]:
    """It raises if they cannot be learned."""
    columns = columns_to_learn(logs.p, names, learner, scope)
    p, q = _without_rounding(logs, logs.p.select(columns), logs.q.select(columns))
    if isinstance(learner, JptOptions | NygaOptions):
        p, q = _with_ordered_counts(p, q)
    for side, table in (("p", p), ("q", q)):
        with blaming(f"In {side}"):
            learning(learner, table)
    return p, q


def columns_to_learn(
    table: Table, names: Iterable[str], learner: LearnerOptions, scope: ScopeOptions
) -> list[str]:
    """These, and those that the learner or the scope speak of, in the table's order."""
    needed = {*names, *named_in(scope), *named_columns(learner)}
    table.column_numbers(sorted(needed))
    return [name for name in table.variable_index if name in needed]


def _without_rounding(logs: LogPair, p: Table, q: Table) -> tuple[Table, Table]:
    """Point masses at 0.3 and at 0.1 + 0.2 would not meet."""
    left, right = p.values.copy(), q.values.copy()
    for column, variable in enumerate(logs.variables):
        at = p.variable_index[variable.name]
        left[:, at], right[:, at] = logs.sides(column)
    return replace(p, values=left), replace(q, values=right)


def _with_ordered_counts(p: Table, q: Table) -> tuple[Table, Table]:
    """These learners take an integer's values for unrelated labels, which suits only a few."""
    declared = p.declared | q.declared
    counts = {
        variable.name
        for variable, in_p, in_q in zip(p.variables, p.values.T, q.values.T, strict=True)
        if variable.kind == "integer"
        and variable.name not in declared
        and len(np.union1d(in_p, in_q)) > _MOST_UNORDERED
    }
    return (_as_continuous(p, counts), _as_continuous(q, counts)) if counts else (p, q)


def _as_continuous(table: Table, names: set[str]) -> Table:
    variables = (Variable(each.name, "continuous") if each.name in names else each for each in table.variables)
    warnings = (warning for warning in table.warnings if OWN_VALUES not in warning)
    return replace(table, variables=tuple(variables), warnings=tuple(warnings))
