"""Chooses the computation that answers a comparison's question."""

from functools import partial

from pcdist.analysis.compare.between_circuits import BetweenCircuits
from pcdist.analysis.compare.between_models import BetweenModels
from pcdist.analysis.compare.between_sources import BetweenSources
from pcdist.analysis.compare.comparison import CompareOptions, Comparison
from pcdist.analysis.compare.groups import by_label
from pcdist.analysis.compare.illustrating import illustrating
from pcdist.analysis.compare.one_sided import given_on_one_side
from pcdist.analysis.compare.outcomes import ComparingOutcomes
from pcdist.analysis.compare.sampled_pair import pair_of
from pcdist.analysis.compare.sides import matched
from pcdist.bridge.sides import Side
from pcdist.circuit.circuit import Circuit, Integers
from pcdist.computation import Call, Computation
from pcdist.learn.keeper import Keeper
from pcdist.logs.two_sample.pair import LogPair
from pcdist.logs.two_sample.scope import named_in


def illustrated(
    p: Side, q: Side, options: CompareOptions, keeper: Keeper, work_limit: float
) -> Computation[Comparison]:
    """The answer, with a circuit for each side."""
    measure = partial(_measuring, keeper=keeper, work_limit=work_limit)
    work = by_label(p, q, options, measure) if options.by else measure(p, q, options, [])
    if isinstance(work, BetweenCircuits | BetweenModels):
        return work

    def logs() -> LogPair:
        if isinstance(work, BetweenSources):
            return work.logs
        variables = options.variables and [name for name in named_in(options) if name != options.group]
        return pair_of(p, q, options.model_copy(update={"given": None, "variables": variables}))

    ids = {name: side.id for name, side in (("p", p), ("q", q)) if isinstance(side, Circuit)}
    return illustrating(work, ids, logs, options, keeper)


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
