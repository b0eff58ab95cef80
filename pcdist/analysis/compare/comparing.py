"""The distance of two circuits or tables, in the sense that the caller means."""

from collections.abc import Callable
from typing import Any, Unpack

from pcdist import keywords
from pcdist.analysis.compare.between_circuits import BetweenCircuits
from pcdist.analysis.compare.comparison import CompareArguments, CompareOptions, Comparison
from pcdist.bridge.sides import Side, read_sides
from pcdist.circuit.circuit import Circuit
from pcdist.computation import Computation, Report, run
from pcdist.distance.exact import WORK_LIMIT_SECONDS
from pcdist.learn.keeper import Keeper, MemoryKeeper
from pcdist.logs.two_sample.result import group_kinds
from pcdist.runtime.base_models import spelt_out
from pcdist.table.table import Table


@spelt_out(CompareArguments)
def compare(
    p: Any,
    q: Any,
    *,
    progress: Callable[[Report[Comparison]], None] | None = None,
    **options: Unpack[keywords.CompareArguments],
) -> Comparison:
    """Like `l1`, but each side may also be a table: a path, a data frame or a `Table`.

        result = pcdist.compare("monday.csv", "friday.csv", threshold=0.2)
        result.verdict, result.lower, [cause.text for cause in result.causes]

    For two tables, the answer is about their sources. With a `learner`, or beside a circuit, a table is learned
    from, and the answer is the distance of the models, with the `noise` of retraining.
    """
    checked = CompareArguments.checked(**options)
    return run(comparing(*read_sides(p, q, checked, group_kinds(checked.group)), checked), progress)


def comparing(
    p: Side,
    q: Side,
    options: CompareOptions,
    *,
    keeper: Keeper | None = None,
    work_limit_seconds: float = WORK_LIMIT_SECONDS,
) -> Computation[Comparison]:
    """The circuits that it learns on its way go to the `keeper`."""
    if isinstance(p, Circuit) and isinstance(q, Circuit):
        return BetweenCircuits(p, q, options, work_limit_seconds)
    # These take half a second to import, which two circuits do not wait for.
    from pcdist.analysis.compare.between_models import BetweenModels
    from pcdist.analysis.compare.between_sources import BetweenSources
    from pcdist.analysis.compare.sides import matched

    p, q = matched(p, q, options)
    if isinstance(p, Table) and isinstance(q, Table) and options.learner is None:
        return BetweenSources(p, q, options, keeper or MemoryKeeper())
    return BetweenModels(p, q, options, keeper or MemoryKeeper(), work_limit_seconds)
