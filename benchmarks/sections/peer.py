"""Comparing and reading, beside probabilistic-model."""

from functools import partial
from typing import NamedTuple

import pcdist
from benchmarks.answers import SURE, WrongAnswer, check, model_files, truth
from benchmarks.page import (
    Figures,
    Part,
    Target,
    at_least,
    duration,
    paragraph,
    table,
    times,
    within_memory,
)
from benchmarks.peers import ask_peer
from benchmarks.timing import first_and_repeated, isolated, median_seconds

TITLE = "Beside probabilistic-model"
NEEDS_SHARED = True
SAMPLES = 10_000
METHODS = {
    "exact": partial(pcdist.l1, tolerance=0),
    "Monte Carlo": partial(pcdist.estimate_l1, samples=SAMPLES, confidence=SURE),
    "to 1e-6": partial(pcdist.l1, tolerance=1e-6),
}


class Race(NamedTuple):
    method: str
    models: str
    release: str
    """Each release reads only its own files."""
    peer_runs: int
    wanted: tuple[int, ...]
    """The ratio that is required, and then the one that is aimed at."""


RACES = [
    Race("exact", "pm6/iris", "6.1.1", 1, (5000,)),
    Race("Monte Carlo", "pm6/thesis_robot", "6.1.1", 5, (50, 200)),
    Race("Monte Carlo", "pm26/thesis_robot", "26.7.0", 5, (200, 400)),
    Race("to 1e-6", "large/arm", "26.7.0", 1, (10, 250)),
    Race("to 1e-6", "large/breast_cancer_fine", "26.7.0", 5, (10,)),
]


def measure(quick: bool) -> Figures:
    races = [race for race in RACES if race.peer_runs > 1 or not quick]
    arm = model_files("large/arm")[0]
    reading = isolated(_reading, 1 if quick else 5) | {
        "peer": ask_peer("26.7.0", "reading", 1 if quick else 3, arm)
    }
    if reading["nodes"] != reading["peer"]["value"]:
        raise WrongAnswer(f"The two readers disagree on the number of nodes: {reading}")
    return {"races": [_race(race, quick) for race in races], "reading": reading}


def _race(race: Race, quick: bool) -> Figures:
    files = model_files(race.models)
    task, *settings = ["exact"] if race.method == "exact" else ["monte_carlo", str(SAMPLES)]
    peer = ask_peer(race.release, task, 1 if quick else race.peer_runs, *settings, *files)
    ours = isolated(_ours, race, 1 if quick else 5 if race.models.startswith("large") else 21)
    return race._asdict() | ours | {"peer": peer, "truth": sum(truth(files)) / 2}


def _ours(race: Race, runs: int) -> Figures:
    files = model_files(race.models)
    return first_and_repeated(METHODS[race.method], files, partial(check, truth(files)), runs)


def _reading(runs: int) -> Figures:
    read = partial(pcdist.load, model_files("large/arm")[0])
    return {"nodes": read().nodes, "seconds": median_seconds(read, runs)}


def render(figures: Figures) -> Part:
    races, reading = figures["races"], figures["reading"]
    method = f"""The peer, on its one thread, runs its exact `l1` in the first row, since 6.1.1 is the last
        release in which that works. In the others it estimates from {SAMPLES:,} samples of each circuit, as our
        Monte Carlo does. The `iris` trees have 145 and 73 nodes, those of `thesis_robot` about 520 and 55,
        and those of `arm` 21,000. `breast_cancer_fine` is two products of 30 histograms."""
    grid = table(["pair", "pcdist gives", "first", "repeated", "peer"], map(_row, races))
    targets = [each for race in races for each in _targets(race)]
    targets.append(at_least("Reading `large/arm`", 10, reading["peer"]["seconds"] / reading["seconds"]))
    return Part([paragraph(method), grid], targets)


def _row(race: Figures) -> list[str]:
    peer = f"{duration(race['peer']['seconds'])} ({race['peer']['release']})"
    return [f"`{race['models']}`", race["method"], duration(race["first"]), duration(race["repeated"]), peer]


def _targets(race: Figures) -> list[Target]:
    subject = f"L1 of `{race['models']}`, {race['method']}"
    first, repeated = (race["peer"]["seconds"] / race[run] for run in ("first", "repeated"))
    measured = f"{times(first)} first, {times(repeated)} repeated"
    targets = []
    for wanted in race["wanted"]:
        verdict = "met" if first >= wanted else "**only when repeated**" if repeated >= wanted else "**missed**"
        aim = "" if wanted == race["wanted"][0] else " (aim)"
        targets.append(Target(subject, f"{times(wanted)} release {race['release']}{aim}", measured, verdict))
    if race["models"].startswith("large"):
        targets.append(within_memory(subject, 500, race["megabytes"]))
    return targets
