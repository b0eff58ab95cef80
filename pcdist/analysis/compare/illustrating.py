"""Gives a comparison that rests on rows the two circuits that show it."""

from collections.abc import Callable
from functools import partial

import numpy as np

from pcdist.analysis.compare.comparison import CompareOptions, Comparison
from pcdist.analysis.compare.shared_models import shared_models
from pcdist.computation import Call, Computation, State
from pcdist.learn.keeper import Keeper
from pcdist.logs.two_sample.pair import LogPair
from pcdist.logs.two_sample.scope import named_in
from pcdist.stages import Stage, Stages


def illustrating(
    measuring: Computation[Comparison],
    given: dict[str, str],
    pair: Callable[[], LogPair],
    options: CompareOptions,
    keeper: Keeper,
) -> Computation[Comparison]:
    """`measuring`, and then a circuit is learned for each side that has no id in `given`."""

    def learned(measured: State) -> dict[str, str]:
        if len(given) == 2:
            return given
        ids, logs, generator = dict(given), pair(), np.random.default_rng(measured["seed"] or 0)
        named = logs.p.variable_index.keys() & {*named_in(options), options.by, options.outcome}
        names = list({variable.name for variable in logs.variables} | named)
        changed = [name for cause in measured["causes"] for name in cause["variables"]]
        for side, circuit in zip("pq", shared_models(logs, names, changed, generator), strict=True):
            if side not in ids:
                keeper.keep(circuit, side)
                ids[side] = circuit.id
        return ids

    def with_ids(ids: dict[str, str], found: State) -> Comparison:
        measured = found["measured"]
        groups = measured["groups"] and {label: group | ids for label, group in measured["groups"].items()}
        return Comparison.model_validate(measured | ids | {"groups": groups})

    drawing = Stage("ids", lambda found: Call(partial(learned, found["measured"])), 0.1)
    return Stages([Stage("measured", measuring, 0.9), drawing], with_ids)
