"""Joins what each test has shown into one answer."""

import numpy as np

from pcdist.logs.causes.cause import Cause
from pcdist.logs.two_sample.design import Design
from pcdist.logs.two_sample.pair import LogPair
from pcdist.logs.two_sample.result import Change, Evidence, Found, TwoSampleResult
from pcdist.logs.two_sample.selection import MOST_CAUSES

_LEAD, _LEAST_LEAD = 1.25, 0.1
"""Another test's causes come first if its size is this many times that of the scores, and this much more."""
_GROSS = 10
"""Single episodes of a real humanoid lay up to three times as far apart as they moved."""
_TELLING_VALUES = 20
"""Two tables with this many distinct values in a column are not equal by chance."""


def concluded(
    logs: LogPair,
    design: Design,
    views: list[Evidence],
    others: dict[str, Evidence],
    significance: float,
    seed: int,
) -> TwoSampleResult:
    """`views` are those of the design, and `others` the further tests. Their p-values are `corrected`."""
    evidence = _with_others(_joined(logs, design, views), others)
    if design.is_one_draw_each:
        evidence = _of_single_draws(logs, evidence)
    warnings = [*logs.warnings, *logs.label_warnings(), *design.warnings]
    change: Change = "changed" if evidence.causes else "undecided" if evidence.doubts else "unchanged"
    found = evidence.found if evidence.can_reject else Found(lower=evidence.found.lower, upper=2.0)
    if not (evidence.causes or evidence.can_reject):
        change = "undecided"
        warnings.append(_too_few_units(design, significance))
    elif change == "unchanged" and _are_one_log(logs):
        found = Found(lower=0.0, upper=0.0)
        warnings.append("The two tables hold the very same rows. If they should be two logs, check their paths.")
    elif change == "undecided":
        warnings += [
            f"It seems that {doubt}, but the logs are too short to prove it." for doubt in evidence.doubts
        ]
    return TwoSampleResult(
        change=change,
        p_value=evidence.p_value,
        l1=evidence.l1,
        found=found,
        causes=evidence.causes,
        left_out=logs.left_out,
        empty=logs.empty,
        resplit_by=design.kind,
        block_length=design.block_length,
        units=design.counts,
        resplits=evidence.resplits,
        seed=seed,
        warnings=warnings,
    )


def corrected(evidence: Evidence, share: float) -> Evidence:
    """For a test that has this share of the false alarms (Bonferroni). Without any, it can only raise doubts."""
    if not share:
        doubts = evidence.doubts + [cause.text for cause in evidence.causes]
        return Evidence(doubts=doubts, found=Found(lower=0.0, upper=evidence.found.upper))
    causes = [cause.model_copy(update={"p_value": cause.p_value / share}) for cause in evidence.causes]
    return evidence.model_copy(update={"p_value": min(evidence.p_value / share, 1.0), "causes": causes})


def _joined(logs: LogPair, design: Design, views: list[Evidence]) -> Evidence:
    if len(views) == 1:
        return views[0]
    whole, quick = views
    # If the quick columns' own view has rejected, it speaks for them.
    spoken_for = {logs.variables[column].name for column in design.views[1].columns} if quick.causes else set()
    further_causes = [cause for cause in whole.causes if cause.variables[0] not in spoken_for]
    l1, upper = max(whole.l1, quick.l1), max(whole.found.upper, quick.found.upper)
    if design.trend_gap is not None and not further_causes:
        upper = min(upper, max(l1, quick.found.upper) + design.trend_gap)
    return Evidence(
        p_value=min(whole.p_value, quick.p_value),
        can_reject=whole.can_reject,
        causes=sorted(quick.causes + further_causes, key=lambda cause: cause.p_value),
        l1=l1,
        found=Found(lower=max(whole.found.lower, quick.found.lower), upper=upper),
        resplits=np.maximum(whole.resplits, quick.resplits).tolist(),
    )


def _with_others(scores: Evidence, others: dict[str, Evidence]) -> Evidence:
    """The size is the largest. A column has one cause, from the test that says most about it."""
    causes, l1 = scores.causes, scores.l1
    for name, other in others.items():
        if not causes or other.l1 > _LEAD * l1 + _LEAST_LEAD:
            causes = _merged(other.causes, causes)
        elif name != "learners":
            placed = {cause.variables[0]: cause for cause in other.causes if cause.rows}
            causes = _merged([placed.pop(cause.variables[0], cause) for cause in causes], other.causes)
        l1 = max(l1, other.l1)
    tests = [scores, *others.values()]
    # What these units may hide comes on top of a larger size too.
    upper = max(min(scores.found.upper + l1 - scores.l1, 2.0), *(test.found.upper for test in tests))
    joined = {
        "p_value": min(each.p_value for each in causes) if causes else min(test.p_value for test in tests),
        "causes": causes[:MOST_CAUSES],
        "doubts": [doubt for test in tests for doubt in test.doubts],
        "l1": l1,
        "found": Found(lower=max(test.found.lower for test in tests), upper=upper),
    }
    return scores.model_copy(update=joined)


def _merged(first: list[Cause], then: list[Cause]) -> list[Cause]:
    named = {name for cause in first for name in cause.variables}
    return first + [cause for cause in then if cause.variables[0] not in named]


def _of_single_draws(logs: LogPair, evidence: Evidence) -> Evidence:
    """Any two trajectories differ, so only a gross difference counts, and only a constant's size is certain."""
    moves = {cause.variables[0]: _gross_move(logs, cause.variables[0]) for cause in evidence.causes}
    causes = [cause for cause in evidence.causes if moves[cause.variables[0]] is not None]
    found = Found(lower=evidence.found.lower if 0 in moves.values() else 0.0, upper=2.0)
    p_value = min((cause.p_value for cause in causes), default=1.0)
    return Evidence(
        p_value=p_value, can_reject=False, causes=causes, l1=evidence.l1, found=found, resplits=evidence.resplits
    )


def _gross_move(logs: LogPair, name: str) -> float | None:
    """How far a column moves within the tables, if they lie far further apart than that."""
    column = [variable.name for variable in logs.variables].index(name)
    # Small enough that no sum of ranges overflows.
    p, q = (side[np.isfinite(side)] / (4 * _GROSS) for side in logs.sides(column))
    if not (len(p) and len(q)):
        return None
    apart, move = max(q.min() - p.max(), p.min() - q.max()), float(np.ptp(p) + np.ptp(q))
    return move if apart > _GROSS * move else None


def _are_one_log(logs: LogPair) -> bool:
    if logs.p.rows != logs.q.rows or not np.array_equal(logs.p.values, logs.q.values, equal_nan=True):
        return False
    measured = (column for column, variable in enumerate(logs.variables) if variable.kind == "continuous")
    return any(len(np.unique(logs.sides(column)[0])) >= _TELLING_VALUES for column in measured)


def _too_few_units(design: Design, significance: float) -> str:
    in_p, in_q = (1, 1) if design.is_one_draw_each else design.counts
    units = "episodes" if design.is_one_draw_each or design.kind == "groups" else design.kind
    return (
        f"The logs have {in_p:,} and {in_q:,} {units}, which is too few to tell a change from chance at a "
        f"significance of {significance:g}. At 0.05, each log needs at least four."
    )
