"""The distance between the sources of two tables, or a circuit and the source of a table, as rows show it."""

from pcdist.analysis.compare.comparison import CompareOptions, Comparison
from pcdist.analysis.compare.impossible import with_impossible_rows
from pcdist.analysis.compare.sampled_pair import SampledPair
from pcdist.distance.result import verdict
from pcdist.logs.two_sample.pair import LogPair
from pcdist.logs.two_sample.result import TwoSampleResult
from pcdist.logs.two_sample.testing import TwoSampleTest
from pcdist.queries.event_text import event_text
from pcdist.stages import Stage, Stages


class BetweenSources(Stages[Comparison]):
    """The two-sample test. The answer names no circuits yet."""

    def __init__(self, logs: LogPair, options: CompareOptions, *, resplits: int = 0) -> None:
        self.logs, self._options = logs, options
        self.test = TwoSampleTest(logs, options, resplits=resplits, seconds=options.time_limit)
        super().__init__([Stage("test", self.test)], lambda result, _: self.comparison(result))

    def comparison(self, result: TwoSampleResult) -> Comparison:
        options = self._options
        distance = result.distance(options.confidence, event_text(options.given))
        fields = dict(distance) | dict(result) | {"p": "", "q": "", "converged": self.test.uses_all_rows}
        comparison = Comparison(**fields)
        if isinstance(self.logs, SampledPair):
            comparison = with_impossible_rows(comparison, self.logs, self.test.design, options)
        assert comparison.found
        decided = verdict(comparison.found.lower, comparison.found.upper, options.threshold)
        return comparison.model_copy(update={"verdict": decided})
