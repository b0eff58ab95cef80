from typing import TYPE_CHECKING

from pcdist_app.cli.output import print_table, say

if TYPE_CHECKING:
    from pcdist.logs.history.result import CheckResult

_VERDICTS = {
    "usual": "usual: the run is no further from the healthy runs than they are from each other",
    "unusual": "unusual: the run is further from the healthy runs than they are from each other",
    "undecided": "undecided: it takes at least four healthy runs to know how much they vary",
}


def print_check(result: "CheckResult") -> None:
    rows = [("Verdict", _VERDICTS[result.verdict]), ("Healthy runs", str(result.runs))]
    if result.p_value is not None:
        rows += [
            (
                "p-value",
                f"{result.p_value:.3g}  (from a model of their spread; unusual up to {result.significance})",
            ),
            ("Rank", f"{result.rank} of {result.runs + 1}  (1 is the strangest)"),
        ]
    print_table(rows)
    if result.causes:
        say()
        print_table([(cause.text,) for cause in result.causes], ("What differs",))
    if result.left_out:
        say()
        print_table(list(result.left_out.items()), ("Left out", "Because"))
