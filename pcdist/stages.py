"""Computations made of others: in turn, or side by side."""

import math
import secrets
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from pcdist.computation import Computation, Nested, Report, Round, Shard, State, Value, concluded
from pcdist.runtime.base_models import Result


def plain(result: Any) -> Any:
    """As a checkpoint holds it."""
    if isinstance(result, list):
        return list(map(plain, result))
    return result.model_dump() if isinstance(result, Result) else result


class Stage(NamedTuple):
    name: str
    work: Computation[Any] | Callable[[State], Computation[Any]]
    """A function gets what the earlier stages found, by their names."""
    share: float = 1.0
    """Its weight in the progress."""
    keep: Callable[[Any], Any] = plain
    """Makes of its result the plain data that later stages get."""


class Stages(Computation[Value]):
    """Runs the stages in turn, and hands on their rounds, so that the shards of each advance side by side.

    `answer` gets the last stage's result, or its best so far, and what the others found. Each stage is kept to its
    own time limit, against which its start counts. The limit of a lone computation is that of the whole instead,
    so that its checkpoint can go on under a longer one.
    """

    def __init__(self, stages: Sequence[Stage], answer: Callable[[Any, State], Value]) -> None:
        self._stages, self._answer = stages, answer
        self._built: tuple[str, Nested[Any]] | None = None
        if len(stages) == 1 and isinstance(stages[0].work, Computation):
            self.time_limit = stages[0].work.time_limit

    def start(self) -> Round:
        return self._begun(0, {})

    def advance(self, state: State, seconds: float) -> Shard:
        return self._nested(state).advance(state, seconds)

    def gather(self, finished: Round) -> Round:
        return self._continued(self._nested(finished.summary).gather(finished))

    def report(self, current: Round) -> Report[Value]:
        number, shares = current.summary["stage"], [stage.share for stage in self._stages]
        progress, result, sufficient = self._nested(current.summary).report(current)
        progress = (sum(shares[:number]) + shares[number] * progress) / sum(shares)
        if number + 1 < len(shares) or result is None:
            return Report(progress, None)
        return Report(progress, self._answer(result, current.summary["found"]), sufficient)

    def conclude(self, last: Round, seconds: float) -> Value:
        return self._answer(concluded(self._nested(last.summary), last, seconds), last.summary["found"])

    def _begun(self, number: int, found: State) -> Round:
        # A stage that is begun again may rest on another seed, so what was built for it is known by a token.
        label = {"stage": number, "found": found, "token": secrets.token_hex(8)}
        return self._continued(self._nested(label).start(**label))

    def _continued(self, current: Round) -> Round:
        number, found = current.summary["stage"], current.summary["found"]
        if current.shards or number + 1 == len(self._stages):
            return current
        stage, result = self._stages[number], self._nested(current.summary).conclude(current, 0.0)
        return self._begun(number + 1, found | {stage.name: stage.keep(result)})

    def _nested(self, label: State) -> Nested[Any]:
        if not self._built or self._built[0] != label["token"]:
            work = self._stages[label["stage"]].work
            built = work if isinstance(work, Computation) else work(label["found"])
            self._built = label["token"], Nested(built, math.inf if self.time_limit else None)
        return self._built[1]


def mapped(work: Computation[Any], answer: Callable[[Any], Value]) -> Computation[Value]:
    """The same work under the same limit, with another answer made of each of its results."""
    return Stages([Stage("work", work)], lambda result, _: answer(result))


class Several(Computation[Value]):
    """A shard for each of the `parts`, kept to its own time limit. A function builds its part when that is needed.

    `keep` makes plain data of a part's number and result, and `joined` gets the list of those.
    """

    def __init__(
        self,
        parts: Sequence[Computation[Any] | Callable[[], Computation[Any]]],
        joined: Callable[[list[Any]], Value],
        keep: Callable[[int, Any], Any] = lambda _, result: plain(result),
    ) -> None:
        self._parts, self._joined, self._keep = parts, joined, keep
        self._running: dict[int, Nested[Any]] = {}

    def start(self) -> Round:
        shards = [Shard({"part": at, "nested": None, "progress": 0.0}) for at in range(len(self._parts))]
        return Round({"shards": []}, shards)

    def advance(self, state: State, seconds: float) -> Shard:
        at, work = state["part"], self._parts[state["part"]]
        part = self._running.pop(at, None) or Nested(work if isinstance(work, Computation) else work())
        nested, (progress, result, _) = part.step(state["nested"], seconds)
        if nested:
            self._running[at] = part
            return Shard(state | {"nested": nested, "progress": progress})
        return Shard({"result": self._keep(at, result), "progress": 1.0}, finished=True)

    def report(self, current: Round) -> Report[Value]:
        if current.shards:
            return Report(sum(shard.state["progress"] for shard in current.shards) / len(current.shards), None)
        return Report(1.0, self._joined([state["result"] for state in current.summary["shards"]]))
