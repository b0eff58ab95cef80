"""The real runs with labelled faults as cases for a check, and how its answers are scored."""

import csv
import statistics
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.answers import SHARED
from benchmarks.page import Figures

RUNS = SHARED / "public" / "runs"
MOST_RUNS, FEWEST_DAYS, ALPHA, DEFAULT = 20, 10, 0.05, 0.02
SERVERS = ("smd", "asd")
_MANY_MACHINES = 4


class RealRun(NamedTuple):
    file: Path
    fault: str
    culprits: tuple[str, ...]
    is_for_development: bool

    @property
    def dataset(self) -> str:
        return self.file.parent.parent.name

    @property
    def number(self) -> int:
        return int(self.file.stem)


class Answer(NamedTuple):
    run: RealRun
    p_value: float
    culprit: str | None


def machines() -> list[list[RealRun]]:
    """For development are every other machine of a dataset that has many, and else the runs with odd numbers."""
    rows = defaultdict(list)
    with (RUNS / "runs.tsv").open() as file:
        for row in csv.DictReader(file, delimiter="\t"):
            rows[(RUNS / row["file"]).parent].append(row)
    found = []
    for machine, own in rows.items():
        siblings = [each for each in rows if each.parent == machine.parent]
        runs = []
        for row in own:
            path, culprits = RUNS / row["file"], tuple(filter(None, row["culprits"].split(",")))
            place = siblings.index(machine) + 1 if len(siblings) >= _MANY_MACHINES else int(path.stem)
            runs.append(RealRun(path, row["fault"], culprits, place % 2 == 1))
        found.append(sorted(runs, key=lambda run: run.number))
    return found


def cases(machine: Sequence[RealRun]) -> list[tuple[tuple[Path, ...], RealRun]]:
    """Each run with up to 20 healthy ones: a server's earlier days, and else the nearest in number."""
    found = []
    for run in machine:
        is_server = run.dataset in SERVERS
        healthy = [each for each in machine if not each.fault and each != run]
        healthy = [each for each in healthy if each.number < run.number or not is_server]
        if len(healthy) >= FEWEST_DAYS or not is_server:
            nearest = sorted(healthy, key=lambda each: abs(each.number - run.number))[:MOST_RUNS]
            found.append((tuple(sorted(each.file for each in nearest)), run))
    return found


def scored(answers: Sequence[Answer]) -> Figures:
    """For each dataset, and their mean."""
    by_dataset = defaultdict(list)
    for answer in answers:
        by_dataset[answer.run.dataset].append(answer)
    figures = {dataset: _rates(own) for dataset, own in by_dataset.items()}
    known = {key: [row[key] for row in figures.values() if row[key] is not None] for key in _rates(answers)}
    means = {key: statistics.mean(values) if values else None for key, values in known.items()}
    return figures | {"mean": means, "pooled": _rates(answers)}


def _rates(answers: Sequence[Answer]) -> Figures:
    healthy, faulty = (
        np.array([each.p_value for each in answers if bool(each.run.fault) == wanted]) for wanted in (False, True)
    )
    gaps = np.subtract.outer(healthy, faulty)
    named = [
        each.culprit in each.run.culprits
        for each in answers
        if each.run.culprits and each.p_value <= ALPHA and each.culprit
    ]
    return {
        "false_alarms": _mean(healthy <= ALPHA),
        "found": _mean(faulty <= ALPHA),
        "auc": _mean((gaps > 0) + (gaps == 0) / 2),
        "culprit": _mean(np.array(named)),
        "blocked": _mean(healthy <= DEFAULT),
    }


def _mean(values: np.ndarray) -> float | None:
    return float(values.mean()) if values.size else None
