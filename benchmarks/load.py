"""Many clients at once, and the service's memory meanwhile."""

import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
import psutil

import pcdist
from benchmarks.answers import SURE, Range, check
from benchmarks.page import Figures
from benchmarks.server import EXAMPLES, WAIT, Server
from benchmarks.timing import timed

CLIENTS = 32
KINDS = ("exact job", "Monte Carlo", "upload", "list of jobs")
READINGS = 20


def under_load(server: Server, pair: dict[str, str], known: Range, seconds: float) -> Figures:
    clients = [server.client() for _ in range(CLIENTS)]
    began, memory = time.perf_counter(), []
    with ThreadPoolExecutor(CLIENTS) as pool:
        running = [pool.submit(_client, http, pair, known, began + seconds) for http in clients]
        for _ in range(READINGS):
            time.sleep(seconds / READINGS)
            memory.append(_memory(server))
        replies = [reply for client in running for reply in client.result()]
    elapsed = time.perf_counter() - began
    groups = {kind: [reply for reply in replies if reply[0] == kind] for kind in KINDS} | {"all": replies}
    return {
        "seconds": elapsed,
        "statuses": Counter(str(status) for _, status, _ in replies),
        "requests": {name: _summary([wait for _, _, wait in group]) for name, group in groups.items() if group},
        "memory": memory,
    }


def _client(http: httpx.Client, pair: dict[str, str], known: Range, end: float) -> list[tuple[str, int, float]]:
    replies = []
    with http:
        while time.perf_counter() < end:
            kind = random.choice(KINDS)
            reply, seconds = timed(_send, http, kind, pair)
            replies.append((kind, reply.status_code, seconds))
            if reply.is_success and kind in ("exact job", "Monte Carlo"):
                body = reply.json()
                check(known, pcdist.Distance.model_validate(body.get("result", body)))
    return replies


def _send(http: httpx.Client, kind: str, pair: dict[str, str]) -> httpx.Response:
    match kind:
        case "exact job":
            # A tolerance of its own keeps it out of the cache.
            return http.post("/v1/l1/exact", json=pair | {"tolerance": random.uniform(1e-7, 1e-6)}, headers=WAIT)
        case "Monte Carlo":
            return http.post("/v1/l1/monte-carlo", json=pair | {"confidence": 1 - (1 - SURE) / 1000})
        case "upload":
            return http.post("/v1/circuits", content=EXAMPLES[1].read_bytes())
    return http.get("/v1/jobs", params={"limit": 10})


def _summary(seconds: list[float]) -> Figures:
    return {"count": len(seconds), "median": np.median(seconds), "p99": np.quantile(seconds, 0.99)}


def _memory(server: Server) -> dict[str, float]:
    """Megabytes, with shared pages counted once. Redis counts apart, since it keeps the record of every job."""
    sizes = {"python": 0.0, "redis": 0.0}
    for process in psutil.Process(server.pid).children(recursive=True):
        sizes["redis" if "redis" in process.name() else "python"] += process.memory_full_info().pss / 1e6
    return sizes
