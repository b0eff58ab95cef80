"""Guaranteed intervals for deep circuits, beside the time that sampling would need."""

from pathlib import Path

import pcdist
from benchmarks.answers import SHARED, SURE, check, expected
from benchmarks.page import Figures, Part, duration, paragraph, target, times, within_memory
from benchmarks.timing import isolated, timed

TITLE = "Deep circuits"
NEEDS_SHARED = True
FOLDER = SHARED / "public" / "psdd"
WIDTHS = {"1e-4": 1e-4, "1e-6": 1e-6}
SAMPLES = 20_000


def measure(quick: bool) -> Figures:
    names = sorted(path.name.removesuffix("_500.psdd.gz") for path in FOLDER.glob("*_500.psdd.gz"))
    return {name: isolated(_pair, name) for name in names[: 2 if quick else None]}


def _files(name: str) -> tuple[Path, Path]:
    return FOLDER / f"{name}_200.psdd.gz", FOLDER / f"{name}_500.psdd.gz"


def _pair(name: str) -> Figures:
    files = _files(name)
    p, q = map(pcdist.load, files)
    sure = pcdist.estimate_l1(p, q, confidence=SURE)
    known = expected(files)
    ranges = [(sure.lower, sure.upper), *([known] if known else [])]
    figures: Figures = {"variables": len(p.variables), "has_reference": known is not None}
    pcdist.l1(p, q, tolerance=1e-4)  # It loads the kernels.
    for label, width in WIDTHS.items():
        distance, first = timed(pcdist.l1, *map(pcdist.load, files), tolerance=width)
        for each in ranges:
            check(each, distance.model_copy(update={"converged": True}))
        ranges.append((distance.lower, distance.upper))
        figures[label] = {"first": first, "width": distance.upper - distance.lower}
    figures["1e-4"]["repeated"] = timed(pcdist.l1, p, q, tolerance=1e-4)[1]
    estimate, seconds = timed(pcdist.estimate_l1, p, q, samples=SAMPLES)
    return figures | {"monte_carlo": {"seconds": seconds, "width": estimate.upper - estimate.lower}}


def render(figures: Figures) -> Part:
    pairs = list(figures.values())
    coarse, fine = (sum(pair[label]["width"] <= width for pair in pairs) for label, width in WIDTHS.items())
    least = min(map(_ratio, pairs))
    sizes, seconds = [pair["variables"] for pair in pairs], [pair["1e-6"]["first"] for pair in pairs]
    text = f"""These are {len(pairs)} pairs of Strudel circuits of {min(sizes)} to {max(sizes):,} variables, from
        UCLA-StarAI/circuit-ops-atlas (Vergari et al. 2021). {fine} reach 1e-6, in {duration(min(seconds))} to
        {duration(max(seconds))}. Monte Carlo would need {duration(min(map(_sampling_seconds, pairs)))} or more for
        1e-4, extrapolated from {SAMPLES:,} samples."""
    targets = [
        target("PSDD pairs that reach 1e-4", "all 19", str(coarse), coarse >= 19),
        target("PSDD pairs that reach 1e-6", "15", str(fine), fine >= 15),
        within_memory("PSDD pairs, the largest peak", 2000, max(pair["megabytes"] for pair in pairs)),
        target(
            "PSDD pairs to 1e-4, the worst", "100× our Monte Carlo", f"{times(least)} (extrapolated)", least >= 100
        ),
    ]
    return Part([paragraph(text)], targets)


def _sampling_seconds(pair: Figures) -> float:
    return pair["monte_carlo"]["seconds"] * (pair["monte_carlo"]["width"] / 1e-4) ** 2


def _ratio(pair: Figures) -> float:
    return _sampling_seconds(pair) / pair["1e-4"]["first"]
