"""The certain distance between two circuits, which needs nothing that reads or learns from tables."""

from pcdist.analysis.compare.comparison import CompareOptions, Comparison
from pcdist.circuit.circuit import Circuit
from pcdist.computation import Computation, Report, Round, Shard, State
from pcdist.distance.exact import ExactL1
from pcdist.distance.result import Distance


class BetweenCircuits(Computation[Comparison]):
    def __init__(self, p: Circuit, q: Circuit, options: CompareOptions, work_limit_seconds: float) -> None:
        self._p, self._q, self.time_limit = p, q, options.time_limit
        self._exact = ExactL1(p, q, options, work_limit_seconds=work_limit_seconds)

    def start(self) -> Round:
        return self._exact.start()

    def advance(self, state: State, seconds: float) -> Shard:
        return self._exact.advance(state, seconds)

    def gather(self, finished: Round) -> Round:
        return self._exact.gather(finished)

    def report(self, current: Round) -> Report[Comparison]:
        progress, distance, sufficient = self._exact.report(current)
        return Report(progress, None if distance is None else self._comparison(distance), sufficient)

    def conclude(self, last: Round, seconds: float) -> Comparison:
        return self._comparison(self._exact.conclude(last, seconds))

    def _comparison(self, distance: Distance) -> Comparison:
        return Comparison(**dict(distance), p=self._p.id, q=self._q.id)
