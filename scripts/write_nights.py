"""Writes the dozen simulated nights in pcdist/examples: eleven healthy ones, and one on which a cable snags."""

from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl

EXAMPLES = Path(__file__).resolve().parents[1] / "pcdist" / "examples"
NIGHTS, SECONDS, CYCLE = 12, 600, 20
WEIGHTS = {"cup": 0.2, "bowl": 0.4, "box": 0.7}
SNAG, SNAG_AMPERES = slice(370, 451), 0.8


def night(number: int, *, snags: bool = False) -> pl.DataFrame:
    """Ten minutes of picking and placing, a row a second. The room, friction and orders differ each night."""
    random, second = np.random.default_rng(number), np.arange(SECONDS)
    cycle, phase = second // CYCLE, 2 * np.pi * second / CYCLE
    thing = random.choice(list(WEIGHTS), SECONDS // CYCLE)[cycle]
    load = np.array([WEIGHTS[each] for each in thing]) * (np.sin(phase) > 0)
    reach = random.uniform(0.8, 1.2, SECONDS // CYCLE)[cycle]
    shoulder, elbow = 0.3 + 0.3 * reach * (1 - np.cos(phase)), 1.0 + 0.4 * reach * np.sin(phase)
    friction, room = random.normal(1, 0.04), random.normal(21, 1.5)
    readings = {
        "shoulder": shoulder + random.normal(0, 0.005, SECONDS),
        "elbow": elbow + random.normal(0, 0.005, SECONDS),
        "shoulder_current": friction * (1.5 + (2 + load) * np.sin(shoulder)) + random.normal(0, 0.08, SECONDS),
        "elbow_current": friction * (0.8 + (0.6 + load) * np.sin(elbow)) + random.normal(0, 0.06, SECONDS),
        "grip_force": 30 * load + random.normal(0, 0.4, SECONDS),
        "temperature": room + 14 * (1 - np.exp(-second / 400)) + random.normal(0, 0.1, SECONDS),
    }
    readings["elbow_current"][SNAG] += SNAG_AMPERES * snags
    start = datetime(2026, 3, number, 2)
    times = [(start + timedelta(seconds=int(each))).isoformat(" ") for each in second]
    return pl.DataFrame({"time": times, **readings, "object": thing})


if __name__ == "__main__":
    (EXAMPLES / "healthy_nights").mkdir(exist_ok=True)
    for number in range(1, NIGHTS):
        night(number).write_csv(EXAMPLES / "healthy_nights" / f"2026-03-{number:02}.csv", float_precision=2)
    night(NIGHTS, snags=True).write_csv(EXAMPLES / "bad_night.csv", float_precision=2)
