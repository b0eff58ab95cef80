"""What tables show, in words for people: changed or not, how far, and in what."""

from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal

from pcdist.analysis.compare.comparison import Comparison
from pcdist.analysis.drift.drift_result import DriftResult
from pcdist.distance.result import Distance
from pcdist.logs.two_sample.result import Found, Noise
from pcdist_app.cli import wording
from pcdist_app.cli.output import print_table, say

Row = tuple[str, str]

_CHANGES = {
    "changed": "yes",
    "unchanged": "no drift found",
    "undecided": "undecided: there are too few units to tell",
}
_VERDICTS = {
    "within": "within: what can be found is at most {}",
    "exceeds": "exceeds: L1 is above {}",
    "undecided": "undecided: L1 is not shown to be above {}, but what can be found may be",
}


def print_comparison(result: Distance, threshold: float | None) -> None:
    if not isinstance(result, Comparison):
        wording.print_distance(result, threshold)
    elif result.found is None:
        wording.print_distance(result, threshold, _noise(result.noise) if result.noise else None)
        _print_columns(result)
    else:
        size = [*_size(result), *_found(result.found, result.verdict), *_verdict(result.verdict, threshold)]
        print_table([*_given(result), _change(result, result.change or ""), *size, _units(result)])
        _print_columns(result)


def print_drift(result: DriftResult) -> None:
    distance = result.distance
    models = ("L1 distance", f"{distance.l1:.3g}  (between the models of the two tables)")
    size = _size(distance) if distance.guarantee == "statistical" else [models]
    print_table([*_given(result), _change(result, result.verdict), *size, _noise(result.noise), _units(result)])
    _print_columns(result)


def reasons(result: Distance | DriftResult) -> list[str]:
    """The verdict and its causes, in a few lines."""
    distance = result.distance if isinstance(result, DriftResult) else result
    size = f"L1 is about {distance.l1:.3g}, {wording.interval(distance.lower, distance.upper)}"
    causes = [cause.text for cause in getattr(result, "causes", ())]
    return [f"{result.verdict or 'no threshold'}: {size}", *causes]


def _given(result: Comparison | DriftResult) -> list[Row]:
    return [("Given that", result.condition)] if result.condition else []


def _change(result: Comparison | DriftResult, change: str) -> Row:
    return "Changed", f"{_CHANGES[change]}  (p-value {result.p_value:.3g})"


def _size(distance: Distance) -> list[Row]:
    confidence = f"{100 * (distance.confidence or 0):.12g}% confidence"
    return [
        ("L1 distance", f"about {distance.l1:.3g}  (between the sources: 0 is the same, 2 is no overlap)"),
        ("Guarantee", f"at least {_rounded(distance.lower, ROUND_FLOOR)}, with {confidence}"),
    ]


def _found(found: Found, verdict: str | None) -> list[Row]:
    """An upper end says nothing where it is the scale's, or where the threshold is passed anyway."""
    most = _rounded(found.upper, ROUND_CEILING)
    if most == "2" or verdict == "exceeds":
        return []
    return [("At most", f"{most}, in the kinds of change that these rows can show")]


def _verdict(verdict: str | None, threshold: float | None) -> list[Row]:
    if verdict is None:
        return []
    return [("Verdict", _VERDICTS[verdict].format("the threshold" if threshold is None else threshold))]


def _noise(noise: Noise) -> Row:
    return (
        "Noise",
        f"{noise.median:.3g}  (between random parts of the same rows: {noise.lower:.3g} to {noise.upper:.3g})",
    )


def _units(result: Comparison | DriftResult) -> Row:
    left, right = result.units or (0, 0)
    things = f"blocks of about {result.block_length:,} rows" if result.block_length else result.resplit_by
    return "Compared", f"{left:,} and {right:,} {things}, seed {result.seed}"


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
