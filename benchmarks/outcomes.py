"""Pairs of simulated logs with an outcome, whose true change under the conditions of q is known."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.signal import lfilter

from benchmarks.robot_logs import Log, Pair

OBJECTS = np.array(["cup", "bowl", "milk"])
Numbers = NDArray[Any]


class Night(NamedTuple):
    """How the conditions are mixed, and how well the robot does under them."""

    mix: tuple[float, float, float] = (0.5, 0.3, 0.2)
    reach: float = 0.6
    """The mean of x."""
    bowls: float = 1.0
    """A factor on the chance of success with a bowl."""
    slower: float = 0.0


class Case(NamedTuple):
    after: Night
    outcome: str = "success"
    rows: int = 1500
    memory: float = 0.0
    """The autocorrelation of the time's noise."""


CASES = {
    "no change": Case(Night()),
    "another mix of objects": Case(Night(mix=(0.1, 0.3, 0.6))),
    "farther away, and bowls slip": Case(Night(mix=(0.2, 0.6, 0.2), reach=0.72, bowls=0.6)),
    "the same in 120 trials": Case(Night(mix=(0.2, 0.6, 0.2), reach=0.72, bowls=0.6), rows=120),
    "farther away, and slower": Case(Night(mix=(0.2, 0.3, 0.5), reach=0.72, slower=0.1), "seconds"),
    "slower, with autocorrelated times": Case(Night(slower=0.1), "seconds", memory=0.9),
}


def pair(case: Case, seed: int) -> Pair:
    random = np.random.default_rng(seed)

    def log(night: Night) -> Log:
        conditions = _conditions(night, case.rows, random)
        mean = _MEANS[case.outcome](night, conditions)
        noise = lfilter([np.sqrt(1 - case.memory**2)], [1, -case.memory], random.normal(size=case.rows + 100))[
            100:
        ]
        is_share = case.outcome == "success"
        return conditions | {case.outcome: random.random(case.rows) < mean if is_share else mean + 0.3 * noise}

    return log(Night()), log(case.after)


@cache
def true_change(case: Case) -> float:
    """By four million draws of q's conditions."""
    conditions, mean = _conditions(case.after, 4_000_000, np.random.default_rng(0)), _MEANS[case.outcome]
    return float((mean(case.after, conditions) - mean(Night(), conditions)).mean())


def _conditions(night: Night, rows: int, random: np.random.Generator) -> Log:
    x, y, light = random.normal(night.reach, 0.15, rows), random.uniform(-0.5, 0.5, rows), random.normal(size=rows)
    return {"x": x, "y": y, "light": light, "object": OBJECTS[random.choice(3, rows, p=night.mix)]}


def _chance(night: Night, log: Log) -> Numbers:
    ease = np.select([log["object"] == "bowl", log["object"] == "milk"], [0.9 * night.bowls, 0.6], 0.95)
    return ease * np.exp(-(((log["x"] - 0.55) / 0.35) ** 2) - (log["y"] / 0.6) ** 2)


def _seconds(night: Night, log: Log) -> Numbers:
    return (2 + 3 * np.hypot(log["x"], log["y"]) + (log["object"] == "milk")) * (1 + night.slower)


_MEANS: dict[str, Callable[[Night, Log], Numbers]] = {"success": _chance, "seconds": _seconds}
