"""One thread against two."""

from functools import partial

import pcdist
from benchmarks.answers import SURE, check, model_files, truth
from benchmarks.page import Figures, Part, paragraph, target, times
from benchmarks.timing import isolated, median_seconds

TITLE = "Threads"
NEEDS_SHARED = True
SAMPLING = partial(pcdist.estimate_l1, samples=1_000_000, confidence=SURE)
WORK = {
    "Exact L1 of `large/arm` to 1e-6": ("large/arm", partial(pcdist.l1, tolerance=1e-6)),
    "Exact L1 of `large/arm` to 1e-8": ("large/arm", partial(pcdist.l1, tolerance=1e-8)),
    "A million samples of `large/arm`": ("large/arm", SAMPLING),
    "A million samples of `pm6/thesis_robot`": ("pm6/thesis_robot", SAMPLING),
}
BOTH_CORES = 1.6


def measure(quick: bool) -> Figures:
    names = list(WORK)[-1:] if quick else WORK
    return {name: [isolated(_work, name, 1 if quick else 3, threads=count) for count in (1, 2)] for name in names}


def _work(name: str, runs: int) -> Figures:
    models, compare = WORK[name]
    files = model_files(models)
    p, q = map(pcdist.load, files)
    answers = [compare(p, q)]
    seconds = median_seconds(lambda: answers.append(compare(p, q)), runs)
    for answer in answers:
        check(truth(files), answer)
    return {"repeated": seconds}


def render(figures: Figures) -> Part:
    gains = {name: one["repeated"] / two["repeated"] for name, (one, two) in figures.items()}
    measured = f"{times(min(gains.values()))} to {times(max(gains.values()))}"
    both = target("Two threads against one", times(BOTH_CORES), measured, min(gains.values()) >= BOTH_CORES)
    return Part([paragraph(f"A second thread makes repeated comparisons of trees {measured} as fast.")], [both])
