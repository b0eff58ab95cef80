"""Several comparisons side by side, and one answer made of theirs."""

from collections.abc import Callable, Sequence

from pcdist.analysis.compare.comparison import Comparison
from pcdist.computation import Computation, Nested, Report, Round, Shard, State, Value


class Several(Computation[Value]):
    """A shard for each of the `parts`, which is built when it is first needed."""

    def __init__(
        self, parts: Sequence[Callable[[], Computation[Comparison]]], joined: Callable[[list[Comparison]], Value]
    ) -> None:
        self._parts, self._joined = parts, joined
        self._running: dict[int, Nested[Comparison]] = {}

    def start(self) -> Round:
        return Round({}, [Shard({"part": at, "nested": None, "progress": 0.0}) for at in range(len(self._parts))])

    def advance(self, state: State, seconds: float) -> Shard:
        at = state["part"]
        part = self._running.pop(at, None) or Nested(self._parts[at]())
        nested, (progress, comparison, _) = part.step(state["nested"], seconds)
        if nested or comparison is None:
            self._running[at] = part
            return Shard(state | {"nested": nested, "progress": progress})
        return Shard({"comparison": comparison.model_dump(), "progress": 1.0}, finished=True)

    def report(self, current: Round) -> Report[Value]:
        if current.shards:
            return Report(sum(shard.state["progress"] for shard in current.shards) / len(current.shards), None)
        states = current.summary["shards"]
        return Report(1.0, self._joined([Comparison.model_validate(state["comparison"]) for state in states]))
