"""Learns a circuit, and then scores it on the training, validation and test rows."""

import time
from collections.abc import Mapping

import numpy as np

from pcdist.circuit.circuit import Circuit
from pcdist.circuit.evaluation import evaluate
from pcdist.computation import Computation, Report, Round, Shard, State
from pcdist.errors import InvalidTable, blaming
from pcdist.learn.keeper import Keeper, with_warnings_of
from pcdist.learn.learners import learning, less_left_out, without_bookkeeping
from pcdist.learn.options import LearnerOptions
from pcdist.learn.refit.refitting import batch_rows
from pcdist.learn.scores import Learned, Scores
from pcdist.stages import Stage, Stages
from pcdist.table.schema import joint_schema
from pcdist.table.table import Table


class Training(Stages[Learned]):
    """`tables` has "train", and may have "validation" and "test". They get one schema."""

    def __init__(
        self,
        learner: LearnerOptions,
        tables: Mapping[str, Table],
        keeper: Keeper,
        *,
        structure: Circuit | None = None,
    ) -> None:
        train = without_bookkeeping(tables["train"], learner, structure)
        tables = {role: train if role == "train" else less_left_out(each, train) for role, each in tables.items()}
        self._tables, self._keeper = _jointly_typed(tables), keeper
        train, validation = self._tables["train"], self._tables.get("validation")
        learned = Stage("learned", learning(learner, train, validation, structure=structure), 0.95, self._kept)
        super().__init__([learned, Stage("scores", self._scoring, 0.05)], _learned)

    def _kept(self, circuit: Circuit) -> State:
        circuit = with_warnings_of(self._tables["train"], circuit)
        self._keeper.keep(circuit, "train")
        return {"circuit": circuit.id, "warnings": list(circuit.warnings)}

    def _scoring(self, found: State) -> "_Scoring":
        return _Scoring(self._keeper.circuit(found["learned"]["circuit"]), self._tables)


class _Scoring(Computation[list[State]]):
    """A shard for each table."""

    def __init__(self, circuit: Circuit, tables: Mapping[str, Table]) -> None:
        self._circuit, self._tables = circuit, tables

    def start(self) -> Round:
        return Round({}, [Shard({"table": name, "rows": 0, "total": 0.0, "outside": 0}) for name in self._tables])

    def report(self, current: Round) -> Report[list[State]]:
        if not current.shards:
            return Report(1.0, current.summary["shards"])
        rows = sum(table.rows for table in self._tables.values())
        return Report(sum(shard.state["rows"] for shard in current.shards) / rows, None)

    def advance(self, state: State, seconds: float) -> Shard:
        circuit, table, state = self._circuit, self._tables[state["table"]], dict(state)
        deadline = time.perf_counter() + seconds
        batch = batch_rows(circuit.edges + 1)
        while True:
            rows = table.take(slice(state["rows"], state["rows"] + batch)).rows_for(circuit.variables)
            logs = evaluate(circuit, rows)[1]
            state["rows"] += len(logs)
            state["total"] += float(logs.sum())
            state["outside"] += int(np.isneginf(logs).sum())
            if state["rows"] == table.rows or time.perf_counter() >= deadline:
                return Shard(state, state["rows"] == table.rows)


def _learned(scores: list[State], found: State) -> Learned:
    means = Scores(**{score["table"]: score["total"] / score["rows"] for score in scores})
    warnings = found["learned"]["warnings"] + [_outside(score) for score in scores if score["outside"]]
    return Learned(circuit=found["learned"]["circuit"], log_likelihood=means, warnings=warnings)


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
