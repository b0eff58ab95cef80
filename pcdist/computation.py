"""Long work as rounds of independent shards, which advance in short slices.

The library drives a computation with `run`. The worker drives the same object from checkpoints, in any number
of processes, each of which builds it anew from the same arguments. So everything that changes is in a
`State`, and a computation's attributes are a function of its arguments alone.
"""

import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

from pcdist.runtime.threads import parallel_map, thread_count

Value = TypeVar("Value")

State = dict[str, Any]
"""A checkpoint: None, numbers, strings, lists, dicts with string keys and numeric NumPy arrays. It is never
changed in place, and a tuple in it may come back as a list."""

SLICE_SECONDS = 0.5


class Shard(NamedTuple):
    state: State
    finished: bool = False


@dataclass(frozen=True)
class Round:
    """Shards that may advance side by side. A round without shards is the end of the work."""

    summary: State = field(default_factory=dict)
    """What the earlier rounds found."""
    shards: list[Shard] = field(default_factory=list)


class Report(NamedTuple, Generic[Value]):
    progress: float
    """From 0 to 1."""
    result: Value | None
    """The best answer so far, if there is one."""
    sufficient: bool = False
    """The answer is good enough: stop, although shards remain."""


class Computation(ABC, Generic[Value]):
    time_limit: float | None = None
    """Seconds of computing, summed over all shards, after which `conclude` gets the unfinished round."""

    @abstractmethod
    def start(self) -> Round:
        """The first round."""

    @abstractmethod
    def advance(self, state: State, seconds: float) -> Shard:
        """Work on one shard for about `seconds`, and make some progress however short that is."""

    def gather(self, finished: Round) -> Round:
        """The round that follows one whose shards are all finished. By default there is no more to do."""
        return Round({"shards": [shard.state for shard in finished.shards]})

    @abstractmethod
    def report(self, current: Round) -> Report[Value]:
        """Where things stand, quickly. A round without shards always has a result."""

    def conclude(self, last: Round, seconds: float) -> Value:
        """The answer, after `seconds` of computing. Called once: at the end, or when time has run out."""
        result = self.report(last).result
        assert result is not None
        return result


def run(computation: Computation[Value], progress: Callable[[Report[Value]], None] | None = None) -> Value:
    """Drive a computation to its end in this process, and tell `progress` after each slice."""
    began = time.perf_counter()
    current = computation.start()
    spent = time.perf_counter() - began
    turn = 0
    while current.shards:
        remaining = float("inf") if computation.time_limit is None else computation.time_limit - spent
        if remaining <= 0:
            break
        current, seconds = _step(computation, current, turn, remaining)
        turn += 1
        spent += seconds
        report = computation.report(current)
        if progress:
            progress(report)
        if report.sufficient:
            break
    return computation.conclude(current, spent)


def _step(computation: Computation[Value], current: Round, turn: int, remaining: float) -> tuple[Round, float]:
    """One slice on each thread. Shards take turns, so that all have advanced when time runs out."""
    threads = thread_count()
    waiting = deque(index for index, shard in enumerate(current.shards) if not shard.finished)
    waiting.rotate(-turn * threads)
    chosen = list(waiting)[:threads]
    seconds = min(SLICE_SECONDS, remaining / max(len(chosen), 1))
    states = [current.shards[index].state for index in chosen]
    slices = parallel_map(partial(_timed_slice, computation, seconds), states)
    shards = list(current.shards)
    for index, (shard, _) in zip(chosen, slices, strict=True):
        shards[index] = shard
    current = replace(current, shards=shards)
    began = time.perf_counter()
    if all(shard.finished for shard in shards):
        current = computation.gather(current)
    return current, sum(spent for _, spent in slices) + time.perf_counter() - began


def _timed_slice(computation: Computation[Value], seconds: float, state: State) -> tuple[Shard, float]:
    began = time.perf_counter()
    return computation.advance(state, seconds), time.perf_counter() - began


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


class Call(Computation[Value]):
    """One function call, made when the result is asked for. It has no checkpoint: a limit must keep it short."""

    def __init__(self, function: Callable[[], Value]) -> None:
        self._function = function

    def start(self) -> Round:
        return Round()

    def advance(self, state: State, seconds: float) -> Shard:
        return Shard(state, finished=True)

    def report(self, current: Round) -> Report[Value]:
        return Report(1.0, self._function())
