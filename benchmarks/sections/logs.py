"""The time and memory of comparing two logs, beside Evidently, and what real logs give."""

import statistics
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import pcdist
from benchmarks.answers import SHARED
from benchmarks.page import (
    Figures,
    Part,
    at_least,
    duration,
    megabytes,
    paragraph,
    table,
    target,
    times,
    within_memory,
)
from benchmarks.peers import ask_evidently
from benchmarks.robot_logs import ARM_CHANGES, arm_nights
from benchmarks.timing import isolated, median_seconds, timed

TITLE = "Comparing logs"
NEEDS_SHARED = True
SEED = 20_000
RETRAINING = {"kind": "jpt", "min_samples_per_leaf": 0.3}


def measure(quick: bool) -> Figures:
    rows = 20_000 if quick else 1_000_000
    nights = arm_nights("tool_2cm", 1, SEED)
    pcdist.drift(*nights, RETRAINING, resplits=1)
    return {
        "nights": _beside_evidently(["none"] if quick else ["none", *ARM_CHANGES]),
        "retraining": timed(pcdist.drift, *nights, RETRAINING)[1],
        "long": [isolated(_long, each) for each in (rows // 10, rows)],
        "wide": isolated(_wide, 200 if quick else 2000),
        "real": _real(),
    }


def _beside_evidently(changes: list[str]) -> Figures:
    figures = {}
    with tempfile.TemporaryDirectory() as folder:
        files = [[Path(folder, f"{change}_{side}.csv") for side in "pq"] for change in changes]
        for change, pair in zip(changes, files, strict=True):
            nights = arm_nights(change, 1, SEED)
            for night, file in zip(nights, pair, strict=True):
                pl.DataFrame(night).write_csv(file)
            causes = pcdist.drift(*nights, seed=SEED).causes
            seconds = median_seconds(partial(pcdist.drift, *nights, seed=SEED), 3)
            figures[change] = {"seconds": seconds, "cause": causes[0].text if causes else "nothing"}
        # Its first report loads more than the others.
        _, *reports = ask_evidently(files[0], *files)
    return {change: figures[change] | {"evidently": each} for change, each in zip(changes, reports, strict=True)}


def _long(rows: int) -> Figures:
    pcdist.compare(*arm_nights("force_shift", 1, SEED))
    result, seconds = timed(pcdist.compare, *arm_nights("force_shift", 1, SEED, rows))
    assert result.converged and result.causes[0].variables[0] == "force_2"
    return {"rows": rows, "seconds": seconds}


def _wide(columns: int) -> Figures:
    random = np.random.default_rng(SEED)
    p, q = ({f"c{at}": random.normal(size=1000) for at in range(columns)} for _ in "pq")
    result, seconds = timed(pcdist.compare, p, q | {"c123": q["c123"] + 0.5})
    assert result.causes[0].variables[0] == "c123"
    return {"columns": columns, "seconds": seconds}


def _real() -> Figures:
    logs = SHARED / "public" / "logs"
    g1 = pl.concat(map(pl.read_parquet, sorted(logs.glob("g1/*.parquet"))))
    moved = g1["observation.state"].to_numpy() + 10 * np.eye(26, dtype=np.float32)[3]
    ur3, snow = pcdist.load_table(logs / "ur3" / "cobotops.csv.gz"), sorted(logs.glob("boreal/snow/*"))
    half, dealt = ur3.rows // 2, np.random.default_rng(SEED).permutation(ur3.rows)
    pairs = {
        "G1, one joint moved by 10 rad": (logs / "g1", g1.with_columns(pl.Series("observation.state", moved))),
        "UR3, rows dealt at random": (ur3.take(dealt[:half]), ur3.take(dealt[half:])),
        "UR3, first half and second": (ur3.take(slice(half)), ur3.take(slice(half, None))),
        "Boreal, asphalt and snow": (logs / "boreal" / "asphalt", logs / "boreal" / "snow"),
        "Boreal, snow and snow": (snow[::2], snow[1::2]),
    }
    results = {name: pcdist.compare(*pair) for name, pair in pairs.items()}
    fields = {"change", "p_value", "l1", "lower", "units"}
    return {
        name: each.model_dump(include=fields) | {"cause": each.causes[0].text if each.causes else ""}
        for name, each in results.items()
    }


def render(figures: Figures) -> Part:
    nights, (short, long), wide = figures["nights"], figures["long"], figures["wide"]
    usual = statistics.median(each["seconds"] for each in nights.values())
    theirs = statistics.median(each["evidently"]["seconds"] for each in nights.values())
    growth = long["seconds"] / short["seconds"]
    sizes = f"""`drift` takes {duration(usual)} on two logs of 3,000 rows by 30 columns, and the default drift
    report of Evidently 0.7.23 takes {duration(theirs)}. `compare` takes {duration(long["seconds"])} and
    {megabytes(long["megabytes"])} for {long["rows"]:,} such rows a side, and {duration(wide["seconds"])} for
    {wide["columns"]:,} columns of 1,000 rows."""
    credit = """These real logs were compared with no options: a Unitree G1 (YifanTian07/G1-policy-train), UR3
    CobotOps (UCI 963), and a Husky's wheels (BorealTC, LaRocque et al. 2024). Their episodes are too few to
    prove a `lower` above 0."""
    real = [
        [name, each["change"], *(f"{each[key]:.2g}" for key in ("l1", "lower"))]
        for name, each in figures["real"].items()
    ]
    blocks = [paragraph(sizes), paragraph(credit), table(["pair", "answer", "`l1`", "`lower`"], real)]
    targets = [
        at_least("`drift` on 3,000 rows, against retraining 100 times", 5, figures["retraining"] / usual),
        within_memory("Two logs of a million rows by 30", 2000, long["megabytes"]),
        target("Ten times the rows", "at most 12×", times(growth), growth <= 12),
    ]
    return Part(blocks, targets)
