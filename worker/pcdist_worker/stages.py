"""Several computations in turn, as one job."""

from collections.abc import Mapping
from typing import Any

from pcdist.computation import Computation, Nested, Report, Round, Shard, State


class Stages(Computation[State]):
    """Gives each stage's result, as plain values, under its name. A round is labelled with its `stage`."""

    def __init__(self, stages: Mapping[str, Computation[Any]]) -> None:
        self._stages = {name: Nested(stage) for name, stage in stages.items()}
        self._names = list(stages)

    def start(self) -> Round:
        return self._continue(self._stages[self._names[0]].start(stage=0, found={})) if self._names else Round()

    def advance(self, state: State, seconds: float) -> Shard:
        return self._stage(state).advance(state, seconds)

    def gather(self, finished: Round) -> Round:
        return self._continue(self._stage(finished.summary).gather(finished))

    def report(self, current: Round) -> Report[State]:
        number = current.summary["stage"]
        progress, _, sufficient = self._stage(current.summary).report(current)
        return Report((number + progress) / len(self._names), None, sufficient and self._is_last(current))

    def conclude(self, last: Round, seconds: float) -> State:
        if not self._names:
            return {}
        result = self._stage(last.summary).conclude(last, seconds)
        return last.summary["found"] | {self._names[last.summary["stage"]]: result and result.model_dump()}

    def _continue(self, current: Round) -> Round:
        while not current.shards and not self._is_last(current):
            label = {"stage": current.summary["stage"] + 1, "found": self.conclude(current, 0.0)}
            current = self._stage(label).start(**label)
        return current

    def _stage(self, label: State) -> Nested[Any]:
        return self._stages[self._names[label["stage"]]]

    def _is_last(self, current: Round) -> bool:
        return current.summary["stage"] == len(self._names) - 1
