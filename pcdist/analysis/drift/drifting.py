"""Whether the sources of two tables differ, beside the distances that chance alone gives."""

from collections.abc import Callable
from typing import Any, Unpack

from pcdist import keywords
from pcdist.analysis.compare.between_sources import BetweenSources
from pcdist.analysis.compare.comparison import CompareOptions
from pcdist.analysis.compare.sampled_pair import pair_of
from pcdist.analysis.drift.drift_result import DriftArguments, DriftOptions, DriftResult, Resplit
from pcdist.analysis.retraining import Retraining, tables_to_learn
from pcdist.bridge.renaming import rename
from pcdist.bridge.sides import Side, read_sides
from pcdist.circuit.circuit import Circuit
from pcdist.computation import Report, State, run
from pcdist.distance.options import ExactOptions
from pcdist.distance.result import Distance
from pcdist.errors import InvalidInput
from pcdist.learn.options import LearnerOptions, learner_options
from pcdist.logs.two_sample.result import Noise, SourceOptions, TwoSampleResult, group_kinds
from pcdist.runtime.base_models import spelt_out
from pcdist.stages import Stage, Stages
from pcdist.table.table import Table
from pcdist.table.topics import refuse_unmatched

_DISTANCE_SECONDS = 10
"""For each distance between two models, since there is one for every resplit."""


@spelt_out(DriftArguments)
def drift(
    p: Any,
    q: Any,
    learner: str | dict[str, Any] | LearnerOptions | None = None,
    *,
    progress: Callable[[Report[DriftResult]], None] | None = None,
    **options: Unpack[keywords.DriftArgumentsDict],
) -> DriftResult:
    """Whether two logs differ at all, and in what. To judge the size of the change, use `compare`.

    >>> import pcdist
    >>> from pcdist.examples import path
    >>> result = pcdist.drift(path("robot_before.csv"), path("robot_after.csv"), seed=0)
    >>> result.verdict, result.causes[0].variables[0]
    ('changed', 'grasp')

    Parameters
    ----------
    p, q
        The logs: paths, data frames or `Table`s. One may be a circuit, which is tested against the rows.
    learner
        With one, `distance` and `noise` are those of its models of the two logs.
    progress
        Called now and then with a report of how far the work is.

    Returns
    -------
    DriftResult
        Its `verdict` is `changed`, `unchanged`, or `undecided` with too little data. A change has `causes`.
    """
    chosen = {} if learner is None else {"learner": learner_options(learner)}
    checked = DriftArguments.checked(**options, **chosen)
    return run(
        Drift(*read_sides(p, q, checked, group_kinds(checked.group), rename=checked.rename), checked), progress
    )


class Drift(Stages[DriftResult]):
    """A view of `compare`, without its circuits. If a learner is named, retraining follows."""

    def __init__(self, p: Side, q: Side, options: DriftOptions) -> None:
        if isinstance(p, Circuit) and isinstance(q, Circuit):
            raise InvalidInput("`drift` needs rows on at least one side. For two circuits, use `compare`.")
        if options.learner and (isinstance(p, Circuit) or isinstance(q, Circuit)):
            raise InvalidInput("Beside a circuit, `drift` takes no `learner`. For two models, use `compare`.")
        if isinstance(p, Table) and isinstance(q, Table):
            refuse_unmatched(q, [p])
        q, options = rename(q, options.rename), options.model_copy(update={"rename": None})
        asked = CompareOptions(**options.model_dump(include={*SourceOptions.model_fields, "time_limit"}))
        self._options, self._sources = (
            options,
            BetweenSources(pair_of(p, q, asked), asked, resplits=0 if options.learner else options.resplits),
        )
        names = [variable.name for variable in self._sources.logs.variables]
        self._modelled = options.learner and tables_to_learn(self._sources.logs, names, options.learner, options)
        stages = [Stage("test", self._sources.test, 0.1)]
        if self._modelled:
            stages.append(Stage("models", self._retraining, 0.9))
        super().__init__(stages, self._result)

    def _result(self, last: TwoSampleResult | list[Distance], found: State) -> DriftResult:
        if isinstance(last, TwoSampleResult):
            comparison = self._sources.comparison(last)
            distance = Distance(**comparison.model_dump(exclude={"warnings"}))
            resplits = [Resplit(l1=l1, lower=0.0, upper=2.0) for l1 in last.resplits]
        else:
            comparison = self._sources.comparison(TwoSampleResult.model_validate(found["test"]))
            distance, resplits = last[0], [Resplit(**dict(each)) for each in last[1:]]
        view = {
            "verdict": comparison.change,
            "drifted": None if comparison.change == "undecided" else comparison.change == "changed",
            "significance": self._options.significance,
            "distance": distance,
            "noise": Noise.of([each.l1 for each in resplits]),
            "resplits": resplits,
            "warnings": list(dict.fromkeys([*comparison.warnings, *distance.warnings])),
        }
        return DriftResult.model_validate(dict(comparison) | view)

    def _retraining(self, found: State) -> Retraining:
        options, units = self._options, self._sources.test.design.views[0].of_row
        assert self._modelled and options.learner
        exact = ExactOptions(
            variables=options.variables,
            given=options.given,
            tolerance=options.tolerance,
            time_limit=options.time_limit or _DISTANCE_SECONDS,
        )
        numbers = range(options.resplits + 1)
        return Retraining(self._modelled, units, options.learner, exact, numbers, found["test"]["seed"])
