"""The distance between the sources of two tables, as their rows show it."""

import numpy as np

from pcdist.analysis.compare.comparison import CompareOptions, Comparison
from pcdist.analysis.compare.shared_models import shared_models
from pcdist.computation import Computation, Report, Round, Shard, State
from pcdist.distance.result import verdict
from pcdist.learn.keeper import Keeper
from pcdist.logs.two_sample.pair import LogPair
from pcdist.logs.two_sample.result import TwoSampleResult
from pcdist.logs.two_sample.scope import named_in
from pcdist.logs.two_sample.testing import TwoSampleTest
from pcdist.queries.event_text import event_text
from pcdist.table.table import Table

_EXAMINING_SHARE = 0.9


class BetweenSources(Computation[Comparison]):
    """The rounds of the examination, and then one for the two circuits that show it."""

    def __init__(self, p: Table, q: Table, options: CompareOptions, keeper: Keeper) -> None:
        self._options, self._keeper, self._logs = options, keeper, LogPair(p, q, options, options.group)
        self._test = TwoSampleTest(self._logs, options, seconds=options.time_limit)

    def start(self) -> Round:
        return self._test.start()

    def advance(self, state: State, seconds: float) -> Shard:
        if "changed" not in state:
            return self._test.advance(state, seconds)
        names = {*(variable.name for variable in self._logs.variables), *named_in(self._options)}
        circuits = shared_models(self._logs, list(names), state["changed"], np.random.default_rng(state["seed"]))
        for side, circuit in zip("pq", circuits, strict=True):
            self._keeper.keep(circuit, side)
        return Shard({"p": circuits[0].id, "q": circuits[1].id}, finished=True)

    def gather(self, finished: Round) -> Round:
        if "findings" in finished.summary:
            return Round(finished.summary | {"ids": finished.shards[0].state})
        if (following := self._test.gather(finished)).shards:
            return following
        findings = self._test.conclude(following, 0.0)
        changed = [name for cause in findings.causes for name in cause.variables]
        return Round({"findings": findings.model_dump()}, [Shard({"changed": changed, "seed": findings.seed})])

    def report(self, current: Round) -> Report[Comparison]:
        if "findings" not in current.summary:
            return Report(_EXAMINING_SHARE * self._test.report(current).progress, None)
        if current.shards:
            return Report(_EXAMINING_SHARE, None)
        findings = TwoSampleResult.model_validate(current.summary["findings"])
        return Report(1.0, self._comparison(findings, current.summary["ids"]))

    def conclude(self, last: Round, seconds: float) -> Comparison:
        # Another process may have kept the circuits. Asking for them tells the keeper that they are ours.
        for id in last.summary["ids"].values():
            self._keeper.circuit(id)
        return super().conclude(last, seconds).model_copy(update={"seconds": seconds})

    def _comparison(self, findings: TwoSampleResult, ids: dict[str, str]) -> Comparison:
        distance = findings.distance(self._options.confidence, event_text(self._options.given))
        fields = dict(distance) | findings.model_dump(exclude={"resplits"}) | ids
        fields["verdict"] = verdict(findings.found.lower, findings.found.upper, self._options.threshold)
        fields["converged"] = self._test.uses_all_rows
        return Comparison(**fields)
