"""Runs one computation inside a shard of another, and keeps what it needs in that shard's state."""

import time
from typing import TypeVar

from pcdist.circuit.circuit import Circuit, Graph, Intervals, Points
from pcdist.circuit.variables import Variable
from pcdist.computation import Computation, Report, Round, Shard, State

Value = TypeVar("Value")


def advance_nested(
    computation: Computation[Value], saved: State | None, seconds: float
) -> tuple[State | None, Value | None]:
    """Begin or resume, and return either a checkpoint or the answer. Shards take turns, in this thread."""
    deadline = time.perf_counter() + seconds
    began = time.perf_counter() - (saved["seconds"] if saved else 0.0)
    current = (
        Round(saved["summary"], [Shard(*shard) for shard in saved["shards"]]) if saved else computation.start()
    )
    turn = saved["turn"] if saved else 0
    end = float("inf") if computation.time_limit is None else began + computation.time_limit
    while current.shards and time.perf_counter() < end:
        if waiting := [index for index, shard in enumerate(current.shards) if not shard.finished]:
            index, shards = waiting[turn % len(waiting)], list(current.shards)
            shards[index] = computation.advance(
                shards[index].state, max(min(deadline, end) - time.perf_counter(), 0)
            )
            current, turn = Round(current.summary, shards), turn + 1
        if all(shard.finished for shard in current.shards):
            current = computation.gather(current)
        if not current.shards or computation.report(current).sufficient:
            break
        if deadline <= time.perf_counter() < end:
            shards_saved = [list(shard) for shard in current.shards]
            spent = time.perf_counter() - began
            return {"summary": current.summary, "shards": shards_saved, "turn": turn, "seconds": spent}, None
    return None, computation.conclude(current, time.perf_counter() - began)


def nested_report(computation: Computation[Value], saved: State | None) -> Report[Value]:
    """Where a computation stands at a checkpoint of `advance_nested`."""
    assert saved is not None
    return computation.report(Round(saved["summary"], [Shard(*shard) for shard in saved["shards"]]))


def circuit_state(circuit: Circuit) -> State:
    return {
        "variables": [[variable.name, variable.kind, list(variable.labels)] for variable in circuit.variables],
        "arrays": [list(table) for table in (circuit.graph, circuit.points, circuit.intervals)],
    }


def restored_circuit(state: State) -> Circuit:
    graph, points, intervals = state["arrays"]
    variables = tuple(Variable(name, kind, tuple(labels)) for name, kind, labels in state["variables"])
    return Circuit(variables, Graph(*graph), Points(*points), Intervals(*intervals))
