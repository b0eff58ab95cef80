"""Whether two tables differ by more than retraining alone explains: a permutation test on the L1 distance."""

import math
import secrets
import time
from collections.abc import Iterator
from typing import Any, Unpack

import numpy as np

from pcdist import keywords
from pcdist.analysis.drift.drift_result import (
    DriftArguments,
    DriftOptions,
    DriftResult,
    Noise,
    Resplit,
    group_kinds,
)
from pcdist.analysis.drift.units import blocks, groups
from pcdist.bridge.sides import read_tables
from pcdist.bridge.tables import TableLike
from pcdist.circuit.circuit import circuit_state, restored_circuit
from pcdist.computation import Computation, Nested, Report, Round, Shard, State, run
from pcdist.distance.exact import ExactL1
from pcdist.distance.options import ExactOptions
from pcdist.distance.result import Distance
from pcdist.errors import InvalidInput, InvalidQuery
from pcdist.learn.learners import learning
from pcdist.learn.options import JptOptions, LearnerOptions, NygaOptions, learner_options
from pcdist.queries.events import event_boxes, event_maps
from pcdist.runtime.base_models import spelt_out
from pcdist.table.schema import joint_schema
from pcdist.table.table import Table

_OBSERVED = 0
"""The number of the split into the two tables themselves."""
_ROUNDING = 1e-9
_UNKNOWN = Distance(l1=1.0, lower=0.0, upper=2.0, guarantee="bounded", converged=False, method="none")


@spelt_out(DriftArguments)
def drift(
    p: TableLike,
    q: TableLike,
    learner: str | dict[str, Any] | LearnerOptions | None = None,
    **options: Unpack[keywords.DriftArguments],
) -> DriftResult:
    """Whether the models of two tables are further apart than retraining alone explains.

    result = pcdist.drift("monday.csv", "friday.csv", group="episode")
    result.distance.l1, result.noise.median, result.p_value
    """
    chosen = {} if learner is None else {"learner": learner_options(learner)}
    checked = DriftArguments.checked(**options, **chosen)
    return run(Drift(*read_tables(p, q, checked, group_kinds(checked.group)), checked))


class Drift(Computation[DriftResult]):
    """The first round compares the tables' own models, so that a bad request fails early. In the second, each
    shard is one re-split. A shard learns two models and then measures their distance."""

    def __init__(self, p: Table, q: Table, options: DriftOptions) -> None:
        self.options = options
        self.table_warnings = [
            f"{side}: {each}" for side, table in (("p", p), ("q", q)) for each in table.warnings
        ]
        self.p, self.q = joint_schema([_modelled(table, options) for table in (p, q)])
        self.pooled = Table(self.p.variables, np.concatenate([self.p.values, self.q.values]))
        self.units = (
            blocks(self.p, self.q, options.block_length) if options.group is None else groups(p, q, options.group)
        )
        self._check_request()

    def start(self) -> Round:
        # Up to 2^53, a seed survives any JSON reader.
        seed = secrets.randbits(53) if self.options.seed is None else self.options.seed
        return Round({"seed": seed}, [_shard(seed, _OBSERVED)])

    def advance(self, state: State, seconds: float) -> Shard:
        deadline = time.perf_counter() + seconds
        models, nested = state["models"], state["nested"]
        while len(models) < 2:
            learner = learning(self.options.learner, self._side(state, len(models)))
            nested, (_, model, _) = Nested(learner).step(nested, seconds)
            models = models if nested or model is None else [*models, circuit_state(model)]
            if (seconds := deadline - time.perf_counter()) <= 0:
                return Shard(state | {"models": models, "nested": nested})
        try:
            nested, (_, distance, _) = Nested(self._comparison(models)).step(nested, seconds)
        except InvalidQuery:
            if state["number"] == _OBSERVED:
                raise
            # This re-split gave one side none of the rows where `given` holds.
            nested, distance = None, _UNKNOWN
        if nested or distance is None:
            return Shard(state | {"models": models, "nested": nested})
        fields = None if state["number"] == _OBSERVED else set(Resplit.model_fields)
        return Shard({"distance": distance.model_dump(include=fields)}, finished=True)

    def gather(self, finished: Round) -> Round:
        summary, distances = finished.summary, [shard.state["distance"] for shard in finished.shards]
        if "observed" in summary:
            return Round(summary | {"resplits": distances})
        shards = [_shard(summary["seed"], number) for number in range(1, self.options.resplits + 1)]
        return Round(summary | {"observed": distances[0]}, shards)

    def report(self, current: Round) -> Report[DriftResult]:
        if not current.shards:
            return Report(1.0, self._result(current.summary))
        finished = ("observed" in current.summary) + sum(shard.finished for shard in current.shards)
        return Report(finished / (self.options.resplits + 1), None)

    def conclude(self, last: Round, seconds: float) -> DriftResult:
        return self._result(last.summary).model_copy(update={"seconds": seconds})

    def _check_request(self) -> None:
        learning(self.options.learner, self.pooled)
        if self.options.given is not None:
            # Any circuit over these variables shows whether the event is well formed.
            event_boxes(run(learning(NygaOptions(), self.pooled.take(slice(1)))), self.options.given)

    def _side(self, state: State, side: int) -> Table:
        if state["number"] == _OBSERVED:
            return (self.p, self.q)[side]
        to_p = self.units.dealt(np.random.default_rng([state["seed"], state["number"]]))
        return self.pooled.take(~to_p if side else to_p)

    def _comparison(self, models: list[State]) -> ExactL1:
        options = self.options
        exact = ExactOptions(
            tolerance=options.tolerance,
            time_limit=options.time_limit,
            variables=options.variables,
            given=options.given,
        )
        return ExactL1(restored_circuit(models[0]), restored_circuit(models[1]), exact)

    def _result(self, summary: State) -> DriftResult:
        observed = Distance.model_validate(summary["observed"])
        resplits = [Resplit.model_validate(each) for each in summary["resplits"]]
        as_far = [each for each in resplits if each.upper >= observed.lower - _ROUNDING]
        p_value = (1 + len(as_far)) / (1 + len(resplits))
        lower, median, upper = np.percentile([each.l1 for each in resplits], [5, 50, 95]).tolist()
        noise = Noise(median=median, lower=lower, upper=upper)
        return DriftResult(
            distance=observed,
            p_value=p_value,
            drifted=p_value <= self.options.significance,
            significance=self.options.significance,
            noise=noise,
            resplits=resplits,
            resplit_by=self.units.kind,
            block_length=self.units.block_length,
            units=self.units.counts,
            seed=summary["seed"],
            warnings=[
                *self.table_warnings,
                *observed.warnings,
                *self.units.warnings,
                *self._blind_spots(observed, as_far, noise),
            ],
        )

    def _blind_spots(self, observed: Distance, as_far: list[Resplit], noise: Noise) -> Iterator[str]:
        """Reasons why drift could have gone unseen."""
        significance, resplits = self.options.significance, self.options.resplits
        if 1 / (1 + resplits) > significance:
            yield f"With {resplits} `resplits`, the p-value cannot reach {significance}. Ask for more."
        left, right = self.units.counts
        # With equal counts, the tables' own split comes up twice: as it is, and with its sides swapped.
        if (1 + (left == right)) / math.comb(left + right, min(left, right, 20)) > significance:
            yield f"With {left} and {right} {self.units.kind}, the p-value can hardly reach {significance}."
        certain = sum(each.lower >= observed.upper - _ROUNDING for each in as_far)
        if (1 + certain) / (1 + resplits) <= significance < (1 + len(as_far)) / (1 + resplits):
            yield (
                f"{len(as_far) - certain} re-split(s) counted against drift only because the intervals overlap. "
                "Lower `tolerance` or raise `time_limit`; with `given`, a re-split may also lack such rows."
            )
        if noise.median > 1.9:
            yield (
                "Retraining alone gives models that hardly overlap, so drift is hard to see. "
                "Compare fewer `variables`, or learn larger leaves."
            )


def _shard(seed: int, number: int) -> Shard:
    return Shard({"seed": seed, "number": number, "models": [], "nested": None})


def _modelled(table: Table, options: DriftOptions) -> Table:
    """The columns that the models need. Any others would only add noise to the chosen `variables`."""
    names = [name for name in table.variable_index if name != options.group]
    if options.group in (options.variables or ()) or not names:
        raise InvalidInput(f"The `group` column {options.group!r} is left out of the models; compare others.")
    if options.variables is None:
        return table.select(names)
    events = [] if options.given is None else event_maps(options.given)
    needed = [*options.variables, *(name for event in events for name in event)]
    if isinstance(options.learner, JptOptions):
        needed += [*(options.learner.targets or ()), *(options.learner.features or ())]
    return table.select(list(dict.fromkeys(needed)))
