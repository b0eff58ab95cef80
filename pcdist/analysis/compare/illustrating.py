"""Gives a comparison that rests on rows the two circuits that show it."""

from collections.abc import Callable

import numpy as np

from pcdist.analysis.compare.comparison import CompareOptions, Comparison
from pcdist.analysis.compare.shared_models import shared_models
from pcdist.computation import Computation, Report, Round, Shard, State
from pcdist.learn.keeper import Keeper
from pcdist.logs.two_sample.pair import LogPair
from pcdist.logs.two_sample.scope import named_in

_MEASURING_SHARE = 0.9


class Illustrating(Computation[Comparison]):
    """The rounds of `measuring`, and then one that learns a circuit for each side that has no id in `ids`."""

    def __init__(
        self,
        measuring: Computation[Comparison],
        ids: dict[str, str],
        logs: Callable[[], LogPair],
        options: CompareOptions,
        keeper: Keeper,
    ) -> None:
        self._measuring, self._ids, self._logs, self._options, self._keeper = measuring, ids, logs, options, keeper

    def start(self) -> Round:
        return self._continued(self._measuring.start())

    def advance(self, state: State, seconds: float) -> Shard:
        if "changed" not in state:
            return self._measuring.advance(state, seconds)
        ids = dict(self._ids)
        if len(ids) < 2:
            logs, generator = self._logs(), np.random.default_rng(state["seed"])
            named = logs.p.variable_index.keys() & {
                *named_in(self._options),
                self._options.by,
                self._options.outcome,
            }
            names = list({variable.name for variable in logs.variables} | named)
            for side, circuit in zip("pq", shared_models(logs, names, state["changed"], generator), strict=True):
                if side not in ids:
                    self._keeper.keep(circuit, side)
                    ids[side] = circuit.id
        return Shard(ids, finished=True)

    def gather(self, finished: Round) -> Round:
        if "measured" in finished.summary:
            return Round(finished.summary | {"ids": finished.shards[0].state})
        return self._continued(self._measuring.gather(finished))

    def report(self, current: Round) -> Report[Comparison]:
        if "measured" not in current.summary:
            return Report(_MEASURING_SHARE * self._measuring.report(current).progress, None)
        if current.shards:
            return Report(_MEASURING_SHARE, None)
        measured, ids = current.summary["measured"], current.summary["ids"]
        groups = measured["groups"] and {label: group | ids for label, group in measured["groups"].items()}
        return Report(1.0, Comparison.model_validate(measured | ids | {"groups": groups}))

    def conclude(self, last: Round, seconds: float) -> Comparison:
        # Another process may have kept the circuits. Asking for them tells the keeper that they are ours.
        for side in last.summary["ids"].keys() - self._ids.keys():
            self._keeper.circuit(last.summary["ids"][side])
        return super().conclude(last, seconds).model_copy(update={"seconds": seconds})

    def _continued(self, current: Round) -> Round:
        if current.shards:
            return current
        measured = self._measuring.conclude(current, 0.0)
        changed = [name for cause in measured.causes for name in cause.variables]
        return Round(
            {"measured": measured.model_dump()}, [Shard({"changed": changed, "seed": measured.seed or 0})]
        )
