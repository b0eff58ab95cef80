"""Chooses the computation that answers a comparison's question, and gives its answer two circuits."""

from functools import partial

import numpy as np

from pcdist.analysis.compare.between_circuits import BetweenCircuits
from pcdist.analysis.compare.between_models import BetweenModels
from pcdist.analysis.compare.between_sources import BetweenSources
from pcdist.analysis.compare.comparison import CompareOptions, Comparison
from pcdist.analysis.compare.groups import by_label
from pcdist.analysis.compare.one_sided import given_on_one_side
from pcdist.analysis.compare.outcomes import ComparingOutcomes
from pcdist.analysis.compare.sampled_pair import pair_of
from pcdist.analysis.compare.shared_models import shared_models
from pcdist.analysis.compare.sides import matched
from pcdist.bridge.sides import Side
from pcdist.circuit.circuit import Circuit, Integers
from pcdist.computation import Call, Computation, State
from pcdist.learn.keeper import Keeper
from pcdist.logs.two_sample.scope import named_in
from pcdist.stages import Stage, Stages
from pcdist.table.table import Table
from pcdist.table.topics import refuse_unmatched


def illustrated(
    p: Side, q: Side, options: CompareOptions, keeper: Keeper, work_limit: float
) -> Computation[Comparison]:
    """The answer, with a circuit for each side."""
    if isinstance(p, Table) and isinstance(q, Table):
        refuse_unmatched(q, [p])
    measure = partial(_measuring, keeper=keeper, work_limit=work_limit)
    work = by_label(p, q, options, measure) if options.by else measure(p, q, options, [])
    if isinstance(work, BetweenCircuits | BetweenModels):
        return work

    given = {name: side.id for name, side in (("p", p), ("q", q)) if isinstance(side, Circuit)}

    def learned(measured: State) -> dict[str, str]:
        """The ids of both circuits."""
        if len(given) == 2:
            return given
        variables = options.variables and [name for name in named_in(options) if name != options.group]
        whole = options.model_copy(update={"given": None, "variables": variables})
        logs = work.logs if isinstance(work, BetweenSources) else pair_of(p, q, whole)
        named = logs.p.variable_index.keys() & {*named_in(options), options.by, options.outcome}
        names = list({variable.name for variable in logs.variables} | named)
        changed = [name for cause in measured["causes"] for name in cause["variables"]]
        models = shared_models(logs, names, changed, np.random.default_rng(measured["seed"] or 0))
        new = {side: circuit for side, circuit in zip("pq", models, strict=True) if side not in given}
        for side, circuit in new.items():
            keeper.keep(circuit, side)
        return given | {side: circuit.id for side, circuit in new.items()}

    drawing = Stage("ids", lambda found: Call(partial(learned, found["measured"])), 0.1)
    return Stages([Stage("measured", work, 0.9), drawing], _with_ids)


def _with_ids(ids: dict[str, str], found: State) -> Comparison:
    measured = found["measured"]
    groups = measured["groups"] and {label: group | ids for label, group in measured["groups"].items()}
    return Comparison.model_validate(measured | ids | {"groups": groups})


def _measuring(
    p: Side, q: Side, options: CompareOptions, row_numbers: list[Integers], keeper: Keeper, work_limit: float
) -> Computation[Comparison]:
    """`row_numbers` say where the rows of each table stand in a larger one, if they do."""
    are_circuits = isinstance(p, Circuit) and isinstance(q, Circuit)
    narrowed = (p, q) if are_circuits else matched(p, q, options)
    if lopsided := given_on_one_side(p, q, options):
        return Call(lambda: lopsided)
    if options.outcome:
        return ComparingOutcomes(*narrowed, options)
    if isinstance(p, Circuit) and isinstance(q, Circuit):
        return BetweenCircuits(p, q, options, work_limit)
    if options.learner:
        return BetweenModels(*narrowed, options, keeper, work_limit)
    return BetweenSources(pair_of(p, q, options, row_numbers), options)
