"""The distance between the sources of two tables, or a circuit and the source of a table, as rows show it."""

from pcdist.analysis.compare.comparison import CompareOptions, Comparison
from pcdist.analysis.compare.impossible import with_impossible_rows
from pcdist.analysis.compare.sampled_pair import SampledPair
from pcdist.computation import Computation, Report, Round, Shard, State
from pcdist.distance.result import verdict
from pcdist.logs.two_sample.pair import LogPair
from pcdist.logs.two_sample.testing import TwoSampleTest
from pcdist.queries.event_text import event_text


class BetweenSources(Computation[Comparison]):
    """The rounds of the two-sample test. The answer names no circuits yet."""

    def __init__(self, logs: LogPair, options: CompareOptions, *, resplits: int = 0) -> None:
        self.logs, self._options = logs, options
        self.test = TwoSampleTest(logs, options, resplits=resplits, seconds=options.time_limit)

    def start(self) -> Round:
        return self.test.start()

    def advance(self, state: State, seconds: float) -> Shard:
        return self.test.advance(state, seconds)

    def gather(self, finished: Round) -> Round:
        if (following := self.test.gather(finished)).shards:
            return following
        result, options = self.test.conclude(following, 0.0), self._options
        distance = result.distance(options.confidence, event_text(options.given))
        fields = dict(distance) | dict(result) | {"p": "", "q": "", "converged": self.test.uses_all_rows}
        comparison = Comparison(**fields)
        if isinstance(self.logs, SampledPair):
            comparison = with_impossible_rows(comparison, self.logs, self.test.design, options)
        assert comparison.found
        decided = {"verdict": verdict(comparison.found.lower, comparison.found.upper, options.threshold)}
        return Round({"comparison": comparison.model_dump() | decided, "resplits": result.resplits})

    def report(self, current: Round) -> Report[Comparison]:
        if current.shards:
            return Report(self.test.report(current).progress, None)
        return Report(1.0, Comparison.model_validate(current.summary["comparison"]))
