"""Joins what each view has shown into one answer."""

from typing import NamedTuple

import numpy as np

from pcdist.analysis.sources.dealing import Dealing
from pcdist.analysis.sources.findings import Cause, Change, Findings, Found
from pcdist.analysis.sources.logs import Logs


class Outcome(NamedTuple):
    """Of one view, or of all together."""

    p_value: float
    can_fire: bool
    """Whether there are enough units for any p-value to be significant."""
    causes: list[Cause]
    l1: float
    found: Found
    resplits: list[float]

    @property
    def change(self) -> Change:
        if self.causes:
            return "changed"
        return "unchanged" if self.can_fire else "undecided"


def concluded(logs: Logs, dealing: Dealing, outcomes: list[Outcome], significance: float, seed: int) -> Findings:
    """`outcomes` are those of the dealing's views."""
    outcome = _joined(logs, dealing, outcomes)
    if dealing.is_one_draw_each:
        outcome = _of_single_draws(logs, outcome)
    warnings = [*logs.warnings, *logs.label_warnings(), *dealing.warnings]
    if outcome.change == "undecided":
        warnings.append(_too_few_units(dealing, significance))
    return Findings(
        change=outcome.change,
        p_value=outcome.p_value,
        l1=outcome.l1,
        found=outcome.found if outcome.can_fire else Found(lower=outcome.found.lower, upper=2.0),
        causes=outcome.causes,
        left_out=logs.left_out,
        resplit_by=dealing.kind,
        block_length=dealing.block_length,
        units=dealing.counts,
        resplits=outcome.resplits,
        seed=seed,
        warnings=warnings,
    )


def _joined(logs: Logs, dealing: Dealing, outcomes: list[Outcome]) -> Outcome:
    """Each of two views has half of the false alarms, so their p-values double (Bonferroni)."""
    if len(outcomes) == 1:
        return outcomes[0]
    whole, quick = outcomes
    # If the quick columns' own view has fired, it speaks for them.
    spoken_for = {logs.variables[column].name for column in dealing.views[1].columns} if quick.causes else set()
    further_causes = [cause for cause in whole.causes if cause.variables[0] not in spoken_for]
    causes = sorted(quick.causes + further_causes, key=lambda cause: cause.p_value)
    l1, upper = max(whole.l1, quick.l1), max(whole.found.upper, quick.found.upper)
    if dealing.trend_gap is not None and not further_causes:
        upper = min(upper, max(l1, quick.found.upper) + dealing.trend_gap)
    return Outcome(
        p_value=min(2 * whole.p_value, 2 * quick.p_value, 1.0),
        can_fire=whole.can_fire,
        causes=[cause.model_copy(update={"p_value": 2 * cause.p_value}) for cause in causes],
        l1=l1,
        found=Found(lower=max(whole.found.lower, quick.found.lower), upper=upper),
        resplits=np.maximum(whole.resplits, quick.resplits).tolist(),
    )


def _of_single_draws(logs: Logs, outcome: Outcome) -> Outcome:
    """Any two trajectories differ, so only a gross difference counts, and no size is certain."""
    causes = [cause for cause in outcome.causes if _is_gross(logs, cause.variables[0])]
    p_value = min((cause.p_value for cause in causes), default=1.0)
    return outcome._replace(p_value=p_value, can_fire=False, causes=causes, found=Found(lower=0.0, upper=2.0))


def _is_gross(logs: Logs, name: str) -> bool:
    """Whether the tables lie further apart in a number than it moves within both."""
    column = [variable.name for variable in logs.variables].index(name)
    # Quarters, so that no sum of two ranges overflows.
    p, q = (side[np.isfinite(side)] / 4 for side in logs.sides(column))
    if not (len(p) and len(q)):
        return False
    apart = max(q.min() - p.max(), p.min() - q.max())
    return bool(apart > np.ptp(p) + np.ptp(q) > 0)


def _too_few_units(dealing: Dealing, significance: float) -> str:
    in_p, in_q = (1, 1) if dealing.is_one_draw_each else dealing.counts
    units = "episodes" if dealing.is_one_draw_each or dealing.kind == "groups" else dealing.kind
    return (
        f"With {in_p:,} and {in_q:,} {units}, no change could reach a p-value of {significance:g}. "
        "At 0.05, each table needs at least four."
    )
