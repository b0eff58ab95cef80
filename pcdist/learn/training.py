"""Learns a circuit, and then scores it on the training, validation and test rows."""

import time
from collections.abc import Mapping

import numpy as np

from pcdist.circuit.circuit import Circuit
from pcdist.circuit.evaluation import evaluate
from pcdist.computation import Computation, Nested, Report, Round, Shard, State
from pcdist.errors import InvalidTable, blaming
from pcdist.learn.keeper import Keeper, with_warnings_of
from pcdist.learn.learners import learning
from pcdist.learn.options import LearnerOptions
from pcdist.learn.scores import Learned, Scores
from pcdist.table.schema import joint_schema
from pcdist.table.table import Table

LEARNING_SHARE = 0.95
EDGES_PER_BATCH = 20_000_000
"""Rows times the circuit's edges, for one call of `evaluate`."""


class Training(Computation[Learned]):
    """The learner's own rounds, and then one with a shard for each table.

    `tables` has "train", and may have "validation" and "test". They get one schema.
    """

    def __init__(
        self,
        learner: LearnerOptions,
        tables: Mapping[str, Table],
        keeper: Keeper,
        *,
        structure: Circuit | None = None,
    ) -> None:
        self._tables, self._keeper = _jointly_typed(tables), keeper
        train, validation = self._tables["train"], self._tables.get("validation")
        self._learning = Nested(learning(learner, train, validation, structure=structure))

    def start(self) -> Round:
        return self._continue(self._learning.start(learning=True))

    def advance(self, state: State, seconds: float) -> Shard:
        if "learning" not in state:
            return self._score(state, time.perf_counter() + seconds)
        return self._learning.advance(state, seconds)

    def gather(self, finished: Round) -> Round:
        if "learning" in finished.summary:
            return self._continue(self._learning.gather(finished))
        return Round(finished.summary | {"scores": [shard.state for shard in finished.shards]})

    def report(self, current: Round) -> Report[Learned]:
        if "learning" in current.summary:
            return Report(LEARNING_SHARE * self._learning.report(current).progress, None)
        if current.shards:
            rows = sum(table.rows for table in self._tables.values())
            scored = sum(shard.state["rows"] for shard in current.shards) / rows
            return Report(LEARNING_SHARE + (1 - LEARNING_SHARE) * scored, None)
        circuit, scores = self._keeper.circuit(current.summary["circuit"]), current.summary["scores"]
        means = Scores(**{score["table"]: score["total"] / score["rows"] for score in scores})
        warnings = current.summary["warnings"] + [_outside(score) for score in scores if score["outside"]]
        return Report(1.0, Learned(circuit=circuit.id, log_likelihood=means, warnings=warnings))

    def _continue(self, inner: Round) -> Round:
        if inner.shards:
            return inner
        circuit = with_warnings_of(self._tables["train"], self._learning.conclude(inner, 0.0))
        self._keeper.keep(circuit, "train")
        score = {"circuit": circuit.id, "rows": 0, "total": 0.0, "outside": 0}
        shards = [Shard(score | {"table": name}) for name in self._tables]
        return Round({"circuit": circuit.id, "warnings": list(circuit.warnings)}, shards)

    def _score(self, state: State, deadline: float) -> Shard:
        circuit, table, state = self._keeper.circuit(state["circuit"]), self._tables[state["table"]], dict(state)
        batch = 64 + EDGES_PER_BATCH // (circuit.edges + 100)
        while True:
            rows = table.take(slice(state["rows"], state["rows"] + batch)).rows_for(circuit.variables)
            logs = evaluate(circuit, rows)[1]
            state["rows"] += len(logs)
            state["total"] += float(logs.sum())
            state["outside"] += int(np.isneginf(logs).sum())
            if state["rows"] == table.rows or time.perf_counter() >= deadline:
                return Shard(state, state["rows"] == table.rows)


def _jointly_typed(tables: Mapping[str, Table]) -> dict[str, Table]:
    for role, table in tables.items():
        with blaming(f"In the {role} table"):
            table.complete()
    try:
        return dict(zip(tables, joint_schema(list(tables.values())), strict=True))
    except InvalidTable as error:
        raise InvalidTable(f"{error} The tables are, in order: {', '.join(tables)}.") from None


def _outside(score: State) -> str:
    return (
        f"{score['outside']:,} of the {score['rows']:,} {score['table']} rows lie outside the circuit's support, "
        "so their mean log-likelihood is -Infinity."
    )
