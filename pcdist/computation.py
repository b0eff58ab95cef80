"""Long work as rounds of independent shards, which advance in short slices.

The library drives a computation with `run`. The worker drives the same object from checkpoints, in any number
of processes, each of which builds it anew from the same arguments. So everything that changes is in a
`State`, and a computation's attributes are a function of its arguments alone.
"""

import math
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

from pcdist.runtime.base_models import Result
from pcdist.runtime.threads import parallel_map, thread_count

Value = TypeVar("Value")

State = dict[str, Any]
"""A checkpoint: None, numbers, strings, lists, dicts with string keys and numeric NumPy arrays. It is never
changed in place, and a tuple in it may come back as a list."""

SLICE_SECONDS = 0.5
"""Between two reports of `run`, and so how long Ctrl-C may wait."""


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
    while current.shards and (remaining := (computation.time_limit or math.inf) - spent) > 0:
        current, seconds = _step(computation, current, turn, remaining)
        turn += 1
        spent += seconds
        if current.shards:
            report = computation.report(current)
            if progress:
                progress(report)
            if report.sufficient:
                break
    result = concluded(computation, current, spent)
    if progress and not current.shards:
        progress(Report(1.0, result))
    return result


def concluded(computation: Computation[Value], last: Round, seconds: float) -> Value:
    """The answer. One that has `seconds` gets those of all the work."""
    began, result = time.perf_counter(), computation.conclude(last, seconds)
    return with_seconds(result, seconds + time.perf_counter() - began)


def with_seconds(result: Value, seconds: float) -> Value:
    if isinstance(result, Result) and "seconds" in type(result).model_fields:
        return result.model_copy(update={"seconds": seconds})
    return result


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


class Nested(Computation[Value]):
    """A computation inside another, kept to its own time limit, or to `seconds`. As in `run`, its start counts.

    The outer one hands these rounds on as its own, so that their shards advance side by side; its `label` is in
    their summaries and states. Or it holds all the work in one of its shards, with `step`. When the time is spent,
    `gather` gives a round without shards, whose report is the best answer so far.
    """

    def __init__(self, computation: Computation[Value], seconds: float | None = None) -> None:
        self._computation = computation
        self._limit = (computation.time_limit or math.inf) if seconds is None else seconds

    def start(self, **label: Any) -> Round:
        began, first = time.perf_counter(), self._computation.start()
        return self.dealt(label, first, time.perf_counter() - began)

    def advance(self, state: State, seconds: float) -> Shard:
        seconds = max(min(seconds, state["allowed"] - state["seconds"]), 0)
        shard, spent = _timed_slice(self._computation, seconds, state["inner"])
        state = state | {"inner": shard.state, "finished": shard.finished, "seconds": state["seconds"] + spent}
        return Shard(state, shard.finished or state["seconds"] >= state["allowed"])

    def gather(self, finished: Round) -> Round:
        began, inner = time.perf_counter() - _seconds(finished), _inner(finished)
        if all(shard.finished for shard in inner.shards):
            inner = self._computation.gather(inner)
        label = {name: value for name, value in finished.summary.items() if name not in ("inner", "seconds")}
        return self.dealt(label, inner, time.perf_counter() - began)

    def resume(self, stopped: Round, **label: Any) -> Round:
        """Go on from the last round of the same computation under a shorter limit."""
        return self.dealt(label, _inner(stopped), stopped.summary["seconds"])

    def report(self, current: Round) -> Report[Value]:
        return self._computation.report(_inner(current))

    def conclude(self, last: Round, seconds: float) -> Value:
        return self._computation.conclude(_inner(last), seconds)

    def step(self, saved: State | None, seconds: float) -> tuple[State | None, Report[Value]]:
        """Begin or resume, in this thread. Gives a checkpoint and the standing, or else None and the answer."""
        deadline = time.perf_counter() + seconds
        current = Round(saved["summary"], [Shard(*shard) for shard in saved["shards"]]) if saved else self.start()
        while current.shards:
            shards = list(current.shards)
            turn = min(range(len(shards)), key=lambda at: (shards[at].finished, shards[at].state["seconds"]))
            if not shards[turn].finished:
                shards[turn] = self.advance(shards[turn].state, deadline - time.perf_counter())
            current = Round(current.summary, shards)
            if all(shard.finished for shard in shards):
                current = self.gather(current)
            if not current.shards or (report := self.report(current)).sufficient:
                break
            if time.perf_counter() >= deadline:
                return {"summary": current.summary, "shards": [list(shard) for shard in current.shards]}, report
        return None, Report(1.0, self.conclude(current, _seconds(current)))

    def dealt(self, label: State, inner: Round, spent: float) -> Round:
        """A round of the inner computation, with the time that is left dealt out among its unfinished shards."""
        allowed = (self._limit - spent) / max(sum(not shard.finished for shard in inner.shards), 1)
        wrapper = label | {"allowed": allowed, "seconds": 0.0}
        states: list[State] = [
            wrapper | {"inner": state, "finished": bool(finished)} for state, finished in inner.shards
        ]
        summary = label | {"inner": inner.summary, "seconds": spent}
        if allowed <= 0:
            return Round(summary | {"stopped": states})
        return Round(summary, [Shard(state, state["finished"]) for state in states])


def _inner(current: Round) -> Round:
    states = current.summary.get("stopped") or [shard.state for shard in current.shards]
    return Round(current.summary["inner"], [Shard(state["inner"], state["finished"]) for state in states])


def _seconds(current: Round) -> float:
    return current.summary["seconds"] + sum(shard.state["seconds"] for shard in current.shards)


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
