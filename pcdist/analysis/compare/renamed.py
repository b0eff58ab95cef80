"""A comparison with a circuit q that was renamed for it."""

from pcdist.analysis.compare.comparison import Comparison
from pcdist.computation import Computation, Report, Round, Shard, State


class WithRenamedCircuit(Computation[Comparison]):
    """Nobody keeps the renamed circuit, so the answer names the one that was given, and says how to rename it."""

    def __init__(self, work: Computation[Comparison], q: str, rename: dict[str, str]) -> None:
        self._work, self._given, self.time_limit = work, {"q": q, "rename": rename}, work.time_limit

    def start(self) -> Round:
        return self._work.start()

    def advance(self, state: State, seconds: float) -> Shard:
        return self._work.advance(state, seconds)

    def gather(self, finished: Round) -> Round:
        return self._work.gather(finished)

    def report(self, current: Round) -> Report[Comparison]:
        progress, result, sufficient = self._work.report(current)
        return Report(progress, result and self._as_given(result), sufficient)

    def conclude(self, last: Round, seconds: float) -> Comparison:
        return self._as_given(self._work.conclude(last, seconds))

    def _as_given(self, result: Comparison) -> Comparison:
        groups = result.groups and {label: self._as_given(group) for label, group in result.groups.items()}
        return result.model_copy(update={**self._given, "groups": groups})
