"""Whether `within` is earned, and whether the interval of an outcome holds."""

import math
import statistics
from collections import Counter
from functools import partial

import pcdist
from benchmarks import outcomes
from benchmarks.large_changes import NAMES, large_change
from benchmarks.page import Figures, Part, paragraph, target
from benchmarks.timing import side_by_side

TITLE = "Verdicts"
NEEDS_SHARED = False
FIRST_SEED = 30_000
"""The methods were developed on lower seeds."""
THRESHOLD, CONFIDENCE = 0.3, 0.95
LARGE, HEALTHY, TRIALS = 1000, 160, 400


def measure(quick: bool) -> Figures:
    large, healthy, trials = (3, 2, 2) if quick else (LARGE, HEALTHY, TRIALS)
    with side_by_side() as pool:
        hunt = pool.submit(verdicts, range(FIRST_SEED, FIRST_SEED + large), changed=True)
        calm = pool.submit(verdicts, range(FIRST_SEED + LARGE, FIRST_SEED + LARGE + healthy), changed=False)
        covered = dict(
            zip(outcomes.CASES, pool.map(partial(coverage, pairs=trials), outcomes.CASES.values()), strict=True)
        )
        return {"large": hunt.result(), "healthy": calm.result(), "outcomes": covered}


def verdicts(seeds: range, *, changed: bool) -> Figures:
    """How often each word of `verdict` and `change` comes, and the kinds of change that were `within`."""
    counts, passed = Counter[str](pairs=len(seeds)), []
    for seed in seeds:
        name, logs = large_change(seed, changed=changed)
        result = pcdist.compare(*logs, threshold=THRESHOLD, seed=seed)
        counts.update([str(result.verdict), f"change: {result.change}"])
        passed += [f"{name} {seed}"] * (changed and result.verdict == "within")
    return {"counts": dict(counts), "passed": passed}


def coverage(case: outcomes.Case, pairs: int) -> Figures:
    truth, found = outcomes.true_change(case), []
    for seed in range(FIRST_SEED, FIRST_SEED + pairs):
        outcome = pcdist.compare(*outcomes.pair(case, seed), outcome=case.outcome, seed=seed).outcome
        assert outcome and outcome.lower is not None and outcome.upper is not None
        found.append((outcome.lower, outcome.upper))
    return {
        "pairs": pairs,
        "truth": truth,
        "covered": statistics.mean(lower <= truth <= upper for lower, upper in found),
        "width": statistics.median(upper - lower for lower, upper in found),
    }


def render(figures: Figures) -> Part:
    large, healthy = (Counter(figures[key]["counts"]) for key in ("large", "healthy"))
    hunt = f"""`benchmarks/large_changes.py` makes {len(NAMES)} kinds of change with a true L1 of 1 or more, in
    tables of 2 to 500 columns with labels, gaps, episodes and clocks. At a threshold of {THRESHOLD}, of
    {large["pairs"]:,} such pairs {large["exceeds"]} were `exceeds`, {large["undecided"]} `undecided` and
    {large["within"]} `within`. Of {healthy["pairs"]} such tables without a change, {healthy["within"]}
    were `within`, {healthy["exceeds"]} `exceeds` and {healthy["change: changed"]} `changed`."""
    cases = figures["outcomes"]
    worst, pairs = min((each["covered"], each["pairs"]) for each in cases.values())
    allowed = CONFIDENCE - 2 * math.sqrt(CONFIDENCE * (1 - CONFIDENCE) / pairs)
    coverage = f"""On the {len(cases)} cases of `benchmarks/outcomes.py`, the 95% interval of an `outcome` held the
    true change in at least {worst:.1%} of {pairs} pairs."""
    targets = [
        target(
            "Large changes that are `within` 0.3",
            f"0 of {LARGE:,}",
            f"{large['within']} of {large['pairs']:,}",
            not large["within"] and large["pairs"] >= LARGE,
        ),
        target(
            "An outcome's interval holds, the worst case",
            f"95%, or {allowed:.1%} by chance",
            f"{worst:.1%}",
            worst >= allowed,
        ),
    ]
    return Part([paragraph(hunt), paragraph(coverage)], targets)
