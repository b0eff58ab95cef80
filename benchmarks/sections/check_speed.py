"""The time and memory of checking a run against twenty healthy ones."""

import tempfile
from pathlib import Path

import polars as pl

import pcdist
from benchmarks.page import Figures, Part, duration, megabytes, paragraph, target, times, within_memory
from benchmarks.robot_logs import wandering_night
from benchmarks.timing import isolated, median_seconds, timed

TITLE = "The speed of a check"
NEEDS_SHARED = False
SEED, RUNS = 900_000, 20


def measure(quick: bool) -> Figures:
    nights, rows = [wandering_night(SEED + number) for number in range(RUNS + 1)], 20_000 if quick else 1_000_000
    works = {
        "check": lambda: pcdist.check(nights[:-1], nights[-1]),
        "compare": lambda: pcdist.compare(*nights[-2:]),
    }
    for work in works.values():
        work()
    return {name: median_seconds(work, 5) for name, work in works.items()} | {
        "long": [_long(rows // 10), _long(rows)]
    }


def _long(rows: int) -> Figures:
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{number}.parquet") for number in range(RUNS + 1)]
        for number, file in enumerate(files):
            night = wandering_night(SEED + number, "tool_2cm" if number == RUNS else "none", rows)
            pl.DataFrame(night).write_parquet(file, compression="lz4")
        return isolated(_checked, files) | {"rows": rows}


def _checked(files: list[Path]) -> Figures:
    pcdist.check(*map(pcdist.examples.path, ("healthy_nights", "bad_night.csv")))
    result, seconds = timed(pcdist.check, files[:-1], files[-1])
    assert result.causes[0].variables[0] == "x"
    return {"seconds": seconds}


def render(figures: Figures) -> Part:
    (short, long), ratio = figures["long"], figures["check"] / figures["compare"]
    growth = long["seconds"] / short["seconds"]
    text = f"""A night of 3,000 rows by 30 columns against twenty takes {duration(figures["check"])}, and
    `compare` of two of them {duration(figures["compare"])}. From 21 Parquet files of {long["rows"]:,} rows each,
    a check takes {duration(long["seconds"])} and {megabytes(long["megabytes"])}. Nearly all of that is reading
    them and making their digests, which a push does once for each run."""
    targets = [
        target(
            "A check against 20 runs, over `compare` of two", "at most 1× (aim 0.5×)", times(ratio), ratio <= 1
        ),
        within_memory(f"A check of {long['rows']:,} rows against 20 such runs", 1500, long["megabytes"]),
        target("Its time over that of a tenth", "at most 12×", times(growth), growth <= 12),
    ]
    return Part([paragraph(text)], targets)
