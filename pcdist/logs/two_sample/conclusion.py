"""Joins what each view has shown into one answer."""

from typing import NamedTuple

import numpy as np

from pcdist.logs.causes.cause import Cause
from pcdist.logs.two_sample.design import Design
from pcdist.logs.two_sample.pair import LogPair
from pcdist.logs.two_sample.result import Change, Found, TwoSampleResult


class ViewResult(NamedTuple):
    """Of one view, or of all together."""

    p_value: float
    can_reject: bool
    """Whether there are enough units for any p-value to be significant."""
    causes: list[Cause]
    l1: float
    found: Found
    resplits: list[float]

    @property
    def change(self) -> Change:
        if self.causes:
            return "changed"
        return "unchanged" if self.can_reject else "undecided"


def concluded(
    logs: LogPair, design: Design, outcomes: list[ViewResult], significance: float, seed: int
) -> TwoSampleResult:
    """`outcomes` are those of the design's views."""
    outcome = _joined(logs, design, outcomes)
    if design.is_one_draw_each:
        outcome = _of_single_draws(logs, outcome)
    warnings = [*logs.warnings, *logs.label_warnings(), *design.warnings]
    if outcome.change == "undecided":
        warnings.append(_too_few_units(design, significance))
    return TwoSampleResult(
        change=outcome.change,
        p_value=outcome.p_value,
        l1=outcome.l1,
        found=outcome.found if outcome.can_reject else Found(lower=outcome.found.lower, upper=2.0),
        causes=outcome.causes,
        left_out=logs.left_out,
        resplit_by=design.kind,
        block_length=design.block_length,
        units=design.counts,
        resplits=outcome.resplits,
        seed=seed,
        warnings=warnings,
    )


def _joined(logs: LogPair, design: Design, outcomes: list[ViewResult]) -> ViewResult:
    """Each of two views has half of the false alarms, so their p-values double (Bonferroni)."""
    if len(outcomes) == 1:
        return outcomes[0]
    whole, quick = outcomes
    # If the quick columns' own view has rejected, it speaks for them.
    spoken_for = {logs.variables[column].name for column in design.views[1].columns} if quick.causes else set()
    further_causes = [cause for cause in whole.causes if cause.variables[0] not in spoken_for]
    causes = sorted(quick.causes + further_causes, key=lambda cause: cause.p_value)
    l1, upper = max(whole.l1, quick.l1), max(whole.found.upper, quick.found.upper)
    if design.trend_gap is not None and not further_causes:
        upper = min(upper, max(l1, quick.found.upper) + design.trend_gap)
    return ViewResult(
        p_value=min(2 * whole.p_value, 2 * quick.p_value, 1.0),
        can_reject=whole.can_reject,
        causes=[cause.model_copy(update={"p_value": 2 * cause.p_value}) for cause in causes],
        l1=l1,
        found=Found(lower=max(whole.found.lower, quick.found.lower), upper=upper),
        resplits=np.maximum(whole.resplits, quick.resplits).tolist(),
    )


def _of_single_draws(logs: LogPair, outcome: ViewResult) -> ViewResult:
    """Any two trajectories differ, so only a gross difference counts, and no size is certain."""
    causes = [cause for cause in outcome.causes if _is_gross(logs, cause.variables[0])]
    p_value = min((cause.p_value for cause in causes), default=1.0)
    return outcome._replace(p_value=p_value, can_reject=False, causes=causes, found=Found(lower=0.0, upper=2.0))


def _is_gross(logs: LogPair, name: str) -> bool:
    """Whether the tables lie further apart in a number than it moves within both."""
    column = [variable.name for variable in logs.variables].index(name)
    # Quarters, so that no sum of two ranges overflows.
    p, q = (side[np.isfinite(side)] / 4 for side in logs.sides(column))
    if not (len(p) and len(q)):
        return False
    apart = max(q.min() - p.max(), p.min() - q.max())
    return bool(apart > np.ptp(p) + np.ptp(q) > 0)


def _too_few_units(design: Design, significance: float) -> str:
    in_p, in_q = (1, 1) if design.is_one_draw_each else design.counts
    units = "episodes" if design.is_one_draw_each or design.kind == "groups" else design.kind
    return (
        f"With {in_p:,} and {in_q:,} {units}, no change could reach a p-value of {significance:g}. "
        "At 0.05, each table needs at least four."
    )
