"""The distance of two circuits or tables, in the sense that the caller means."""

from collections.abc import Callable
from functools import partial
from typing import Any, Unpack

from pcdist import keywords
from pcdist.analysis.compare.between_circuits import BetweenCircuits
from pcdist.analysis.compare.comparison import CompareArguments, CompareOptions, Comparison
from pcdist.bridge.renaming import rename
from pcdist.bridge.sides import Side, read_sides
from pcdist.circuit.circuit import Circuit
from pcdist.computation import Computation, Report, run
from pcdist.distance.exact import WORK_LIMIT_SECONDS
from pcdist.learn.keeper import Keeper, MemoryKeeper
from pcdist.logs.two_sample.result import group_kinds
from pcdist.runtime.base_models import spelt_out
from pcdist.stages import mapped


@spelt_out(CompareArguments)
def compare(
    p: Any,
    q: Any,
    *,
    progress: Callable[[Report[Comparison]], None] | None = None,
    **options: Unpack[keywords.CompareArgumentsDict],
) -> Comparison:
    """How far apart two logs are, two circuits, or a circuit and a log.

    For a log, the distance is that of its source: the distribution that its rows came from.

    >>> import pcdist
    >>> from pcdist.examples import path
    >>> result = pcdist.compare(path("arm_before.csv"), path("arm_after.csv"), threshold=0.3)
    >>> result.verdict, result.causes[0].variables[0]
    ('exceeds', 'x')

    Parameters
    ----------
    p, q
        Each is a circuit or a table: a path, a data frame, a `Circuit` or a `Table`.
    progress
        Called now and then with a report of how far the work is.

    Returns
    -------
    Comparison
        It has `l1`, its interval and, with a `threshold` or an `outcome`, a `verdict`. If a side is a table, it
        also has `change`, `causes` and `found`.

    Raises
    ------
    InvalidInput
        If a file cannot be read, or the sides or the options do not fit together.
    """
    checked = CompareArguments.checked(**options)
    return run(
        comparing(*read_sides(p, q, checked, group_kinds(checked.group), rename=checked.rename), checked), progress
    )


def comparing(
    p: Side,
    q: Side,
    options: CompareOptions,
    *,
    keeper: Keeper | None = None,
    work_limit_seconds: float = WORK_LIMIT_SECONDS,
) -> Computation[Comparison]:
    """The circuits that it learns on its way go to the `keeper`."""
    if names := options.rename:
        rest = options.model_copy(update={"rename": None})
        work = comparing(p, rename(q, names), rest, keeper=keeper, work_limit_seconds=work_limit_seconds)
        return mapped(work, partial(_as_given, q=q.id, names=names)) if isinstance(q, Circuit) else work
    is_plain = not (options.outcome or options.by or options.given is not None)
    if isinstance(p, Circuit) and isinstance(q, Circuit) and is_plain:
        return BetweenCircuits(p, q, options, work_limit_seconds)
    # This takes half a second to import, which two circuits do not wait for.
    from pcdist.analysis.compare.measuring import illustrated

    return illustrated(p, q, options, keeper or MemoryKeeper(), work_limit_seconds)


def _as_given(result: Comparison, q: str, names: dict[str, str]) -> Comparison:
    """Nobody keeps a renamed circuit, so the answer names the one that was given, and says how to rename it."""
    groups = result.groups and {label: _as_given(group, q, names) for label, group in result.groups.items()}
    return result.model_copy(update={"q": q, "rename": names, "groups": groups})
