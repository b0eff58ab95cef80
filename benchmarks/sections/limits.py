"""What the largest requests, callers who hang up and short time limits cost the service."""

import gzip
import io
import json
import socket
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

import httpx
import polars as pl
import psutil

import pcdist
from benchmarks.generated import arm_columns, hidden_chain, histograms
from benchmarks.page import Figures, Part, duration, megabytes, paragraph, target, within_memory
from benchmarks.server import EXAMPLES, WAIT, Server, serving, upload
from benchmarks.timing import timed
from pcdist.protocol.requests import MAX_VALUES

TITLE = "The service at its limits"
NEEDS_SHARED = False
MEBIBYTE = 2**20
CAP = 1024 * MEBIBYTE
ABANDONED = 11
TIME_LIMITS, TABLE_LIMIT = (0.2, 2.0), 1.0


def measure(quick: bool) -> Figures:
    with serving(workers=1, max_request_memory_bytes=CAP) as server, server.client() as http:
        pair = upload(http, *map(pcdist.load, EXAMPLES))
        requests = _large_requests(http, pair["p"], 10 if quick else 1)
        return {
            "requests": {name: _watched(server, send) for name, send in requests.items()},
            "abandoned": _after_abandoned(http, pair),
            "time_limits": _time_limits(http, quick),
            "tables": _table_limits(http, quick),
        }


def _large_requests(http: httpx.Client, circuit: str, shrink: int) -> dict[str, Callable[[], httpx.Response]]:
    def post(route: str, content: bytes) -> Callable[[], httpx.Response]:
        # As a file, since httpx copies the rest of plain bytes after each write, and so holds up the watcher.
        return partial(http.post, f"/v1/{route}", content=io.BytesIO(content))

    unpacking = gzip.compress(b"x,y\n") + gzip.compress(b"0,1\n" * (MEBIBYTE // 4)) * (1023 // shrink)
    labels = pl.DataFrame({"label": pl.Series(["x" * MEBIBYTE], dtype=pl.Categorical).gather([0] * 1000)})
    log = _parquet(pl.DataFrame(arm_columns(300_000 // shrink, 1)))
    rows = MAX_VALUES // len(pcdist.load(EXAMPLES[0]).variables) // shrink
    return {
        "1 MB of gzip that unpacks to 1 GiB": post("datasets", unpacking),
        "Parquet with one label of 1 MiB in 1,000 rows": post("datasets", _parquet(labels)),
        "a circuit padded to 300 MiB": post(
            "circuits", EXAMPLES[0].read_bytes() + b" " * (300 * MEBIBYTE // shrink)
        ),
        "300,000 rows of 11 columns": post("datasets", log),
        "`sample`, 10 million values": post(f"circuits/{circuit}/sample", b'{"count":%d}' % rows),
        "`sample`, 3 million values": post(f"circuits/{circuit}/sample", b'{"count":%d}' % (rows * 3 // 10)),
        "`log-likelihood`, 10 million values": post(
            f"circuits/{circuit}/log-likelihood", json.dumps({"rows": [{}] * rows}).encode()
        ),
    }


def _parquet(frame: pl.DataFrame) -> bytes:
    frame.write_parquet(file := io.BytesIO())
    return file.getvalue()


def _watched(server: Server, send: Callable[[], httpx.Response]) -> Figures:
    """The API's growth, and its slowest /healthz, during a request."""
    (api,) = (child for child in psutil.Process(server.pid).children() if "api" in child.cmdline())
    before, sizes, waits, done = api.memory_info().rss, [], [], threading.Event()

    def watch(probe: httpx.Client) -> None:
        while not done.is_set():
            waits.append(timed(probe.get, "/healthz")[1])
            sizes.append(api.memory_info().rss)
            done.wait(0.02)

    with server.client() as probe:
        (watcher := threading.Thread(target=watch, args=(probe,))).start()
        response, seconds = timed(send)
        done.set()
        watcher.join()
    if response.is_server_error:
        raise RuntimeError(response.text)
    growth = max(max(sizes) - before, 0) / 1e6
    return {"status": response.status_code, "seconds": seconds, "growth": growth, "healthz": max(waits)}


def _after_abandoned(http: httpx.Client, pair: dict[str, str]) -> float:
    body = json.dumps(pair | {"tolerance": 1e-9})
    request = f"POST /v1/l1/monte-carlo HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n{body}"
    with ExitStack() as stack:
        for _ in range(ABANDONED):
            connection = stack.enter_context(socket.create_connection((http.base_url.host, http.base_url.port)))
            connection.sendall(request.encode())
        time.sleep(1)
    response, seconds = timed(http.post, "/v1/l1/monte-carlo", json=pair | {"samples": 100})
    response.raise_for_status()
    return seconds


def _time_limits(http: httpx.Client, quick: bool) -> list[Figures]:
    """Each pair needs far more than its limit. Each run has its own tolerance, so none goes on from another."""
    pairs = {
        "hidden Markov chains, 100 steps of 32 states": [
            hidden_chain(seed, 10 if quick else 100, 32) for seed in (1, 2)
        ],
        "products of 30 histograms": [histograms(seed, 30, 40) for seed in (1, 2)],
        "trees over 11 variables": [
            pcdist.fit(arm_columns(20_000, seed), "jpt", min_samples_per_leaf=0.005, min_samples_per_quantile=10)
            for seed in (1, 2)
        ],
    }
    runs: list[Figures] = []
    for name, circuits in pairs.items():
        pair = upload(http, *circuits)
        for route, limit in zip(
            ("l1/exact", "l1/exact", "compare", "l1/matrix"), (*TIME_LIMITS, 0.2, 0.2), strict=True
        ):
            options = {"time_limit": limit, "tolerance": 1e-13 * (1 + len(runs))}
            body = options | ({"circuits": [*pair.values()]} if route == "l1/matrix" else pair)
            sent: Figures = {"params": body} if route == "compare" else {"json": body}
            runs.append({"pair": name, "route": route, "limit": limit, "seconds": _job_seconds(http, route, sent)})
    return runs


def _table_limits(http: httpx.Client, quick: bool) -> Figures:
    """Drift's limit is for each distance, so with one re-split it has twice as long."""
    logs = (_parquet(pl.DataFrame(arm_columns(2_000 if quick else 20_000, seed))) for seed in (1, 2))
    ids = [http.post("/v1/datasets", content=log).raise_for_status().json()["id"] for log in logs]
    pair = dict(zip("pq", ids, strict=True))
    return {
        "compare": _job_seconds(http, "compare", {"params": pair | {"time_limit": TABLE_LIMIT}}),
        "drift": _job_seconds(http, "drift", {"json": pair | {"time_limit": TABLE_LIMIT / 2, "resplits": 1}}),
    }


def _job_seconds(http: httpx.Client, route: str, sent: Figures) -> float:
    response, seconds = timed(http.post, f"/v1/{route}", headers=WAIT, **sent)
    if response.raise_for_status().json()["status"] != "succeeded":
        raise RuntimeError(response.text)
    return seconds


def render(figures: Figures) -> Part:
    requests, runs, delay = figures["requests"], figures["time_limits"], figures["abandoned"]
    stall, growth = (max(each[key] for each in requests.values()) for key in ("healthz", "growth"))
    over = max(*(run["seconds"] - run["limit"] for run in runs), max(figures["tables"].values()) - TABLE_LIMIT)
    text = f"""During {len(requests)} very large requests, the API's own process grew by at most
        {megabytes(growth)}, and `/healthz` answered within {duration(stall)}. Jobs with a `time_limit` of 0.2 to 2
        seconds overshot it by at most {duration(over)}."""
    return Part(
        [paragraph(text)],
        [
            within_memory("The API's growth in any request", 200, growth),
            target("`/healthz` meanwhile", "under 500 ms", duration(stall), stall < 0.5),
            target(f"A request after {ABANDONED} abandoned ones", "under 2 s", duration(delay), delay < 2),
            target("The most that a `time_limit` is overshot", "under 2 s", duration(over), over < 2),
        ],
    )
