"""What tables show, in words for people: changed or not, how far, and in what."""

from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal

from pcdist.analysis.compare.comparison import Comparison
from pcdist.analysis.drift.drift_result import DriftResult
from pcdist.distance.result import Distance
from pcdist.logs.causes import phrases
from pcdist.logs.outcome.result import Outcome
from pcdist.logs.two_sample.result import Found, Noise
from pcdist_app.cli import wording
from pcdist_app.cli.output import plain, print_table, say
from pcdist_app.cli.verdicts import Words, unit_name, words

Row = tuple[str, str]

_SHOWN_ROWS, _SHOWN_NAMES = 5, 6


def print_comparison(result: Distance, threshold: float | None) -> str | None:
    """Returns the next step, if there is a verdict."""
    if not isinstance(result, Comparison):
        return wording.print_distance(result, threshold)
    if result.groups:
        _print_groups(str(result.by), result.groups)
    step: str | None
    if outcome := result.outcome:
        margin = _amount(outcome, outcome.margin)
        said = words("outcome", result.verdict, result, margin=margin) if result.verdict else None
        print_table([*_verdict(said), *_given(result), *_outcome(outcome, result), *_units(result)])
        step = said.step if said else None
    elif result.found is None:
        step = wording.print_distance(result, threshold, _noise(result.noise) if result.noise else None)
    else:
        change = _change_words(result, result.change or "undecided")
        said = words("size", result.verdict, result, threshold=threshold) if result.verdict else None
        test = ("Test", f"{change.line}  (p-value {result.p_value:.3g})")
        size = [*_size(result), *_found(result.found, result.verdict)]
        print_table([*_verdict(said), test, *_given(result), *_impossible(result), *size, *_units(result)])
        step = (said or change).step
    _print_columns(result)
    return step


def print_drift(result: DriftResult) -> str:
    """Returns the next step."""
    distance, change = result.distance, _change_words(result, result.verdict)
    models = ("L1 distance", f"{distance.l1:.3g}  (between the models of the two tables)")
    size = _size(distance) if distance.guarantee == "statistical" else [models]
    test = ("Verdict", f"{change.line}  (p-value {result.p_value:.3g})")
    print_table([test, *_given(result), *_impossible(result), *size, _noise(result.noise), *_units(result)])
    _print_columns(result)
    return change.step


def reasons(result: Distance | DriftResult) -> list[str]:
    """The verdict and its causes, in a few lines."""
    distance = result.distance if isinstance(result, DriftResult) else result
    size = f"L1 is about {distance.l1:.3g}, {wording.interval(distance.lower, distance.upper)}"
    if outcome := getattr(result, "outcome", None):
        size = f"{outcome.variable} is {_direction(outcome)}"
    if groups := getattr(result, "groups", None):
        size += f", for {getattr(result, 'by', '')} = {next(iter(groups))}"
    causes = [cause.text for cause in getattr(result, "causes", ())]
    return [f"{result.verdict or 'no threshold'}: {size}", *causes]


def _print_groups(by: str, groups: dict[str, Comparison]) -> None:
    def size(group: Comparison) -> str:
        if group.only_in:
            return f"only in {group.only_in}"
        return _direction(group.outcome) if group.outcome else f"L1 about {group.l1:.3g}"

    rows = [(label, size(group), group.verdict or group.change or "") for label, group in groups.items()]
    print_table(rows, (by, "Change", "Verdict" if rows[0][2] else ""))
    say()
    say(f"The worst is {plain(by)} = {plain(rows[0][0])}:")


def _outcome(outcome: Outcome, result: Comparison) -> list[Row]:
    name = outcome.variable if outcome.label is None else f"the share of {outcome.variable} = {outcome.label}"
    rows = [("Outcome", f"{name}; {outcome.better} is better"), ("Change", _direction(outcome))]
    if outcome.lower is not None and outcome.upper is not None:
        ends = " and ".join(_amount(outcome, end, "+") for end in (outcome.lower, outcome.upper))
        rows.append(("Interval", f"between {ends}, with {100 * (result.confidence or 0):.4g}% confidence"))
    rows.append(("Conditions", phrases.joined(outcome.conditions or ["nothing"], _SHOWN_NAMES)))
    if outcome.uncovered:
        share = phrases.percent(outcome.uncovered)
        rows.append(("Not covered", f"{share} of the second side, whose conditions the first never saw"))
    return rows


def _direction(outcome: Outcome) -> str:
    if outcome.before is None or outcome.after is None:
        return "unclear: too few trials are under like conditions"
    ends = (outcome.before, outcome.after)
    before, after = (f"{each:.4g}" if outcome.label is None else f"{100 * each:.1f}%" for each in ends)
    return f"{outcome.direction}: from {before} to {after}"


def _amount(outcome: Outcome, amount: float, sign: str = "") -> str:
    return f"{amount:{sign}.3g}" if outcome.label is None else f"{100 * amount:{sign}.3g} points"


def _impossible(result: Comparison | DriftResult) -> list[Row]:
    if not (result.impossible and result.impossible.count):
        return []
    rows = ", ".join(map(str, result.impossible.rows[:_SHOWN_ROWS]))
    share = phrases.percent(result.impossible.share)
    return [("Ruled out", f"{share} of the rows have probability 0. Counted from 0, the first are {rows}")]


def _given(result: Comparison | DriftResult) -> list[Row]:
    return [("Given that", result.condition)] if result.condition else []


def _change_words(result: Comparison | DriftResult, change: str) -> Words:
    return words("circuit" if result.impossible else "logs", change, result)


def _size(distance: Distance) -> list[Row]:
    confidence = f"{100 * (distance.confidence or 0):.12g}% confidence"
    return [
        ("L1 distance", f"about {distance.l1:.3g}  (0 is the same, 2 is no overlap)"),
        ("At least", f"{_rounded(distance.lower, ROUND_FLOOR)}, with {confidence}"),
    ]


def _found(found: Found, verdict: str | None) -> list[Row]:
    """An upper end says nothing where it is the scale's, or where the threshold is passed anyway."""
    most = _rounded(found.upper, ROUND_CEILING)
    if most == "2" or verdict == "exceeds":
        return []
    return [("At most", f"{most}, unless they also differ in a way that the tests miss")]


def _verdict(said: Words | None) -> list[Row]:
    return [("Verdict", said.line)] if said else []


def _noise(noise: Noise) -> Row:
    usual = f": {noise.lower:.3g} to {noise.upper:.3g}, nine times in ten" if noise.upper else ""
    return "Noise", f"{noise.median:.3g}  (the distance that chance alone gives{usual})"


def _units(result: Comparison | DriftResult) -> list[Row]:
    if not result.units:
        return []
    left, right = result.units
    things = (
        f"blocks of about {result.block_length:,} rows" if result.block_length else unit_name(result.resplit_by)
    )
    return [("Compared", f"{left:,} and {right:,} {things}, seed {result.seed}")]


def _print_columns(result: Comparison | DriftResult) -> None:
    if result.causes:
        say()
        print_table([(cause.text, f"{cause.p_value:.3g}") for cause in result.causes], ("What changed", "p-value"))
    if result.left_out:
        say()
        print_table(list(result.left_out.items()), ("Left out", "Because"))


def _rounded(bound: float, rounding: str) -> str:
    """Outwards, so that it still holds."""
    return f"{float(Context(3, rounding).plus(Decimal(repr(bound)))):g}"
