"""The verdict on an outcome, from its change overall and in subgroups."""

from typing import NamedTuple

from pcdist.distance.result import Verdict
from pcdist.logs.causes.cause import Cause
from pcdist.logs.outcome import subgroups
from pcdist.logs.outcome.adjustment import FEWEST_UNITS, Adjusted, Conditions
from pcdist.logs.outcome.measure import Measure
from pcdist.logs.outcome.result import Direction, Outcome
from pcdist.logs.two_sample.result import Change, Found, SourceOptions

_MOST_UNCOVERED = 0.5
"""With more of q left out, the verdict is not `within`."""


class Judgement(NamedTuple):
    outcome: Outcome
    verdict: Verdict
    change: Change
    p_value: float
    causes: list[Cause]
    warnings: list[str]
    l1: float = 0.0
    found: Found = Found(lower=0.0, upper=2.0)


def judged(
    conditions: Conditions, adjusted: Adjusted | None, measure: Measure, uncovered: float, options: SourceOptions
) -> Judgement:
    """`exceeds` if it is shown to be worse by more than the margin, overall or somewhere."""
    facts = {"variable": measure.variable.name, "label": measure.label, "better": measure.better}
    names = [variable.name for variable in conditions.variables]
    nothing = dict.fromkeys(("before", "after", "change", "lower", "upper"))
    outcome = Outcome.model_validate(
        facts
        | nothing
        | {"direction": "unclear", "margin": measure.margin, "uncovered": uncovered, "conditions": names}
    )
    if not (adjusted and (effect := adjusted.effect())):
        warning = f"To tell, each side needs at least {FEWEST_UNITS} trials under conditions that both have seen."
        return Judgement(outcome, "undecided", "undecided", 1.0, [], [warning])
    lower, upper = effect.interval(1 - options.confidence)
    least_loss, most_loss = (-upper, -lower) if measure.better == "high" else (lower, upper)
    direction: Direction = "worse" if least_loss > 0 else "better" if most_loss < 0 else "unclear"
    found = subgroups.shifts(conditions, adjusted, measure, options.significance)
    losses = [(least_loss, most_loss), *(each.loss for each in found if each.subgroup.words and each.loss[0] > 0)]
    verdict: Verdict = "undecided"
    if max(least for least, _ in losses) > measure.margin:
        verdict = "exceeds"
    elif max(most for _, most in losses) <= measure.margin and uncovered <= _MOST_UNCOVERED:
        verdict = "within"
    before = effect.after - effect.change
    figures = {"before": before, "after": effect.after, "change": effect.change, "lower": lower, "upper": upper}
    causes = [subgroups.cause(each, adjusted, measure) for each in found]
    return Judgement(
        outcome.model_copy(update=figures | {"direction": direction}),
        verdict,
        "changed" if causes else "unchanged",
        min((cause.p_value for cause in causes), default=min(2 * effect.p_value, 1.0)),
        causes,
        [],
    )
