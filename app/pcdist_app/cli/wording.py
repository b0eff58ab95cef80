"""Results in words and tables, for people."""

from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from itertools import combinations
from math import ceil, log10
from pathlib import Path

from pcdist.analysis.explain.explanation import Explanation
from pcdist.analysis.matrix.distance_matrix import DistanceMatrix
from pcdist.distance.result import Distance
from pcdist_app.cli.output import plain, print_table, say
from pcdist_app.cli.verdicts import words

DIGITS = 7
SHOWN_VARIABLES = 15
BAR_WIDTH = 20


def name(path: Path, other: Path) -> str:
    """As short as tells two files apart."""
    return plain(path if path.name == other.name else path.name)


def interval(lower: float, upper: float) -> str:
    """Rounded outwards, so that it still holds."""
    ends = ((lower, ROUND_FLOOR), (upper, ROUND_CEILING))
    digits = _digits(lower, upper)
    low, high = (float(Context(digits, rounding).plus(Decimal(repr(end)))) for end, rounding in ends)
    return f"between {low:.{digits}g} and {high:.{digits}g}"


def guarantee(distance: Distance) -> str:
    if distance.guarantee == "exact":
        return "exact, up to rounding"
    between = interval(distance.lower, distance.upper)
    if distance.guarantee == "bounded":
        return f"L1 is certainly {between}"
    return f"L1 is {between}, with {100 * (distance.confidence or 0):.12g}% confidence"


def print_distance(
    distance: Distance, threshold: float | None = None, noise: tuple[str, str] | None = None
) -> str | None:
    """Returns the next step, if there is a verdict."""
    digits = _digits(distance.lower, distance.upper)
    enough = distance.converged or distance.verdict in ("within", "exceeds")
    rows = [
        ("L1 distance", f"{distance.l1:.{digits}g}  (0 is the same, 2 is no overlap)"),
        (
            "Total variation",
            f"{distance.total_variation:.{digits}g}  (the largest gap in any event's probability)",
        ),
        ("Guarantee", guarantee(distance) + ("" if enough else "; wider than was asked for")),
    ]
    if distance.condition:
        rows.insert(0, ("Given that", distance.condition))
    if noise:
        rows.append(noise)
    if distance.estimate:
        rows.append(("By sampling", guarantee(distance.estimate)))
    draws = f", {distance.samples:,} draws from each side, seed {distance.seed}" if distance.samples else ""
    rows.append(("Method", f"{distance.method}{draws}, {distance.seconds:.3g} s"))
    said = words("models", distance.verdict, distance, threshold=threshold) if distance.verdict else None
    if said:
        rows.insert(0, ("Verdict", f"{said.line}, by sampling" if distance.verdict_from_estimate else said.line))
    print_table(rows)
    if noise and distance.verdict == "exceeds":
        return words("models", "learned", distance).step
    return said.step if said else None


def print_explanation(explanation: Explanation) -> None:
    shown = explanation.variables[:SHOWN_VARIABLES]
    rows = [(each.variable, f"{each.l1:.4f}", "#" * round(BAR_WIDTH * each.l1 / 2)) for each in shown]
    print_table(rows, ("Variable", "L1 on its own", ""))
    if hidden := len(explanation.variables) - len(shown):
        say(f"and {hidden:,} more, which --json lists")
    if explanation.regions:
        say()
        print_table([(region.text,) for region in explanation.regions], ("Where they differ most",))


def print_matrix(matrix: DistanceMatrix) -> None:
    if matrix.condition:
        print_table([("Given that", matrix.condition)])
    rows = [
        (
            matrix.circuits[row],
            matrix.circuits[column],
            _value_or_interval(matrix.lower[row][column], matrix.upper[row][column])
            + _sampled(matrix, row, column),
            matrix.verdicts[row][column] if matrix.verdicts else "",
        )
        for row, column in combinations(range(len(matrix.circuits)), 2)
    ]
    print_table(rows, ("p", "q", "L1 distance", "Verdict" if matrix.verdicts else ""))


def _sampled(matrix: DistanceMatrix, row: int, column: int) -> str:
    if not (matrix.estimate_lower and matrix.estimate_upper):
        return ""
    ends = matrix.estimate_lower[row][column], matrix.estimate_upper[row][column]
    certain = matrix.lower[row][column], matrix.upper[row][column]
    return "" if ends == certain else f"; by sampling {interval(*ends)}"


def _value_or_interval(lower: float, upper: float) -> str:
    return f"{lower:.{DIGITS}g}" if lower == upper else interval(lower, upper)


def _digits(lower: float, upper: float) -> int:
    """Enough to show the interval's width, and no more."""
    return DIGITS if upper <= lower else min(3 + max(ceil(log10(upper / (upper - lower))) - 1, 0), 15)
