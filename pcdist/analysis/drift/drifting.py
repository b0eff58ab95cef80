"""Whether the sources of two tables differ, beside the distances that chance alone gives."""

from collections.abc import Callable
from typing import Any, Unpack

from pcdist import keywords
from pcdist.analysis.drift.drift_result import DriftArguments, DriftOptions, DriftResult, Resplit
from pcdist.analysis.retraining import Retraining, tables_to_learn
from pcdist.bridge.sides import read_tables
from pcdist.bridge.tables import TableLike
from pcdist.computation import Computation, Nested, Report, Round, Shard, State, run
from pcdist.distance.options import ExactOptions
from pcdist.distance.result import Distance
from pcdist.learn.options import LearnerOptions, learner_options
from pcdist.logs.two_sample.pair import LogPair
from pcdist.logs.two_sample.result import Noise, TwoSampleResult, group_kinds
from pcdist.logs.two_sample.testing import TwoSampleTest
from pcdist.queries.event_text import event_text
from pcdist.runtime.base_models import spelt_out
from pcdist.table.table import Table

_DISTANCE_SECONDS = 10
_ROWS_SHARE = 0.1
"""Of the progress, where models are learned too."""


@spelt_out(DriftArguments)
def drift(
    p: TableLike,
    q: TableLike,
    learner: str | dict[str, Any] | LearnerOptions | None = None,
    *,
    progress: Callable[[Report[DriftResult]], None] | None = None,
    **options: Unpack[keywords.DriftArguments],
) -> DriftResult:
    """Whether the source of a table has changed, and in what.

    result = pcdist.drift("monday.csv", "friday.csv")
    result.verdict, result.p_value, [cause.text for cause in result.causes]
    """
    chosen = {} if learner is None else {"learner": learner_options(learner)}
    checked = DriftArguments.checked(**options, **chosen)
    return run(Drift(*read_tables(p, q, checked, group_kinds(checked.group)), checked), progress)


class Drift(Computation[DriftResult]):
    """The rounds of the examination. If a learner is named, those of retraining follow."""

    def __init__(self, p: Table, q: Table, options: DriftOptions) -> None:
        self._options, self._logs = options, LogPair(p, q, options, options.group)
        names = [variable.name for variable in self._logs.variables]
        self._modelled = options.learner and tables_to_learn(self._logs, names, options.learner, options)
        resplits = 0 if options.learner else options.resplits
        self._test = TwoSampleTest(self._logs, options, resplits=resplits, seconds=options.time_limit)

    def start(self) -> Round:
        return Nested(self._test).start()

    def advance(self, state: State, seconds: float) -> Shard:
        return self._stage(state).advance(state, seconds)

    def gather(self, finished: Round) -> Round:
        following = self._stage(finished.summary).gather(finished)
        if following.shards or not self._modelled or "retraining" in finished.summary:
            return following
        findings = Nested(self._test).conclude(following, 0.0)
        retraining = self._stage({"retraining": findings.seed}).start(retraining=findings.seed)
        return Round(retraining.summary | {"findings": findings.model_dump()}, retraining.shards)

    def report(self, current: Round) -> Report[DriftResult]:
        if "retraining" in current.summary:
            return self._retraining_report(current)
        progress, findings, _ = Nested(self._test).report(current)
        if findings is None:
            return Report(progress * (_ROWS_SHARE if self._modelled else 1), None)
        distance = findings.distance(self._options.confidence, event_text(self._options.given))
        resplits = [Resplit(l1=l1, lower=0.0, upper=2.0) for l1 in findings.resplits]
        return Report(1.0, self._result(findings, distance, resplits))

    def conclude(self, last: Round, seconds: float) -> DriftResult:
        return super().conclude(last, seconds).model_copy(update={"seconds": seconds})

    def _retraining_report(self, current: Round) -> Report[DriftResult]:
        progress, distances, _ = self._stage(current.summary).report(current)
        if distances is None:
            return Report(_ROWS_SHARE + (1 - _ROWS_SHARE) * progress, None)
        real, *dealt = distances
        resplits = [Resplit(l1=each.l1, lower=each.lower, upper=each.upper) for each in dealt]
        return Report(
            1.0, self._result(TwoSampleResult.model_validate(current.summary["findings"]), real, resplits)
        )

    def _stage(self, state: State) -> Nested[Any]:
        """The states of retraining have its seed under that name."""
        options = self._options
        if "retraining" not in state:
            return Nested(self._test)
        assert self._modelled and options.learner
        exact = ExactOptions(
            variables=options.variables,
            given=options.given,
            tolerance=options.tolerance,
            time_limit=options.time_limit or _DISTANCE_SECONDS,
        )
        units = self._test.design.views[0].of_row
        numbers = range(options.resplits + 1)
        return Nested(Retraining(self._modelled, units, options.learner, exact, numbers, state["retraining"]))

    def _result(self, findings: TwoSampleResult, distance: Distance, resplits: list[Resplit]) -> DriftResult:
        shared = findings.model_dump(include=DriftResult.model_fields.keys() - {"resplits", "warnings"})
        return DriftResult(
            **shared,
            verdict=findings.change,
            drifted=None if findings.change == "undecided" else findings.change == "changed",
            distance=distance,
            significance=self._options.significance,
            noise=Noise.of([each.l1 for each in resplits]),
            resplits=resplits,
            condition=event_text(self._options.given),
            warnings=list(dict.fromkeys([*findings.warnings, *distance.warnings])),
        )
