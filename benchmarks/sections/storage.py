"""A year of nightly logs in one service."""

import io
import statistics
import tempfile
from pathlib import Path

import polars as pl

import pcdist
from benchmarks.page import Figures, Part, duration, megabytes, paragraph, target, times
from benchmarks.robot_logs import arm_log
from benchmarks.server import WAIT, Server, serving
from benchmarks.timing import timed
from pcdist_store import directory
from pcdist_store.objects import DATASET
from pcdist_store.settings import StoreSettings
from pcdist_store.store import Store

TITLE = "A year of logs"
NEEDS_SHARED = False
ROWS = 90_000
"""They make a Parquet file of 20 MB."""
REPEATS = 3
FILLING_ROWS, FILLING_SECONDS = 500, 0.1
"""Of the pushes that only fill a store. At full size they would take half an hour."""
MOST_REDIS_BYTES, MOST_SLOWING = 100e6, 1.5


def measure(quick: bool) -> Figures:
    counts, rows = ((2, 6), 2000) if quick else ((25, 365), ROWS)
    with tempfile.TemporaryDirectory() as root:
        stores = {count: Path(root, str(count)) for count in counts}
        sizes = [_filled(data, count, rows) for count, data in stores.items()]
        return _figures(stores, sizes, rows)


def _figures(stores: dict[int, Path], sizes: list[Figures], rows: int) -> Figures:
    # In turns, so that whatever else slows the machine slows both.
    runs = [
        [_restart_and_push(data, 1000 + 2 * repeat, rows) for data in stores.values()] for repeat in range(REPEATS)
    ]
    medians = [
        {name: statistics.median(run[name] for run in own) for name in own[0]} for own in zip(*runs, strict=True)
    ]
    return {"log_bytes": len(_night(0, rows)), "stores": [a | b for a, b in zip(sizes, medians, strict=True)]}


def _filled(data: Path, count: int, rows: int) -> Figures:
    """Each night gets a small push, for its records, and a copy of a whole log under an id of its own."""
    whole = DATASET.pack(pcdist.as_table(_night(0, rows)))
    with serving(1, data=data) as server:
        store = Store(StoreSettings(redis_url=directory.redis_url(data)))
        for night in range(count):
            _push(server, _night(night, FILLING_ROWS), time_limit=FILLING_SECONDS)
            store.datasets.put(whole._replace(id=f"{night:032x}"), f"night {night}")
        redis = store.memory().used
    files = sum(file.stat().st_size for file in data.glob("files/*/*"))
    return {"nights": count, "redis": redis, "files": files}


def _restart_and_push(data: Path, night: int, rows: int) -> Figures:
    """The first push after a start loads kernels, so the second is timed."""
    with serving(1, data=data) as server:
        _push(server, _night(night, rows), time_limit=FILLING_SECONDS)
        return {"restart": server.start_seconds, "push": timed(_push, server, _night(night + 1, rows))[1]}


def _night(seed: int, rows: int) -> bytes:
    pl.DataFrame(arm_log(rows, seed)).write_parquet(file := io.BytesIO())
    return file.getvalue()


def _push(server: Server, log: bytes, **options: float) -> None:
    """Against the night before, so that each store's timed checks are of the same two logs."""
    with server.client() as http:
        form = {"against": "latest", **options}
        reply = http.post("/v1/models/arm/versions", files={"dataset": log}, data=form, headers=WAIT)
    if reply.raise_for_status().json()["status"] != "succeeded":
        raise RuntimeError(f"The push failed: {reply.text}")


def _size(size: float) -> str:
    return megabytes(size / 1e6)


def render(figures: Figures) -> Part:
    few, many = figures["stores"]
    text = f"""{many["nights"]} stored nights take {_size(many["files"])} of files and {_size(many["redis"])} of
        Redis. A push of a log of {_size(figures["log_bytes"])} then takes {duration(many["push"])}, against
        {duration(few["push"])} with {few["nights"]} nights."""
    nights, fits = f"{many['nights']} nights", many["redis"] < MOST_REDIS_BYTES
    targets = [target(f"Redis with {nights}", f"under {_size(MOST_REDIS_BYTES)}", _size(many["redis"]), fits)]
    for name in ("push", "restart"):
        ratio, what = many[name] / few[name], f"A {name} with {nights}, against {few['nights']}"
        targets.append(target(what, f"at most {MOST_SLOWING}× as long", times(ratio), ratio <= MOST_SLOWING))
    return Part([paragraph(text)], targets)
