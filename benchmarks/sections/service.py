"""Workers, the cost of a job, and many clients."""

import statistics

import httpx

import pcdist
from benchmarks.answers import Range, check
from benchmarks.generated import histograms
from benchmarks.load import CLIENTS, under_load
from benchmarks.page import Figures, Part, Target, at_least, duration, megabytes, paragraph, rounded, target
from benchmarks.server import EXAMPLES, computed, serving, upload
from benchmarks.timing import median_seconds, timed

TITLE = "The service"
NEEDS_SHARED = False
VARIABLES, BINS = 13, 15
SMALL_JOBS = 200
FLAT = 0.05
"""The most that memory may grow from the second quarter of the load to the last."""


def measure(quick: bool) -> Figures:
    long = [histograms(seed, VARIABLES - 1 if quick else VARIABLES, BINS) for seed in (1, 2)]
    small = [pcdist.load(file) for file in EXAMPLES]
    known = _range(*small)
    with serving(workers=1) as server, server.client() as http:
        one = _long_job(http, *long)
    with serving(workers=2) as server, server.client() as http:
        two, pair = _long_job(http, *long), upload(http, *small)
        return {
            "long_job": [one, two],
            "variables": len(long[0].variables),
            "small_job": _small_jobs(http, pair, known),
            "in_process": median_seconds(lambda: pcdist.l1(*small), SMALL_JOBS),
            "load": under_load(server, pair, known, 5 if quick else 60),
        }


def _range(p: pcdist.Circuit, q: pcdist.Circuit) -> Range:
    distance = pcdist.l1(p, q)
    return distance.lower, distance.upper


def _long_job(http: httpx.Client, p: pcdist.Circuit, q: pcdist.Circuit) -> float:
    distance, seconds = timed(computed, http, upload(http, p, q) | {"tolerance": 0})
    check(_range(p, q), distance)
    return seconds


def _small_jobs(http: httpx.Client, pair: dict[str, str], known: Range) -> Figures:
    """Each has a tolerance of its own, which keeps it out of the cache."""
    runs = [timed(computed, http, pair | {"tolerance": 1e-6 + 1e-12 * number}) for number in range(SMALL_JOBS)]
    for distance, _ in runs:
        check(known, distance)
    percentiles = statistics.quantiles([seconds for _, seconds in runs], n=100)
    return {"median": percentiles[49], "p95": percentiles[94]}


def render(figures: Figures) -> Part:
    (one, two), small = figures["long_job"], figures["small_job"]
    added = small["median"] - figures["in_process"]
    jobs = f"""A small exact job is answered in {duration(small["median"])} on loopback, where the library takes
        {duration(figures["in_process"])}. A long one takes {duration(one)} on one worker and {duration(two)} on
        two."""
    blocks, targets = _load(figures["load"])
    overhead = target("What HTTP and Celery add to a small job", "under 50 ms", duration(added), added < 0.05)
    return Part(
        [paragraph(jobs), *blocks], [at_least("Two workers against one", 1.7, one / two), overhead, *targets]
    )


def _load(load: Figures) -> tuple[list[str], list[Target]]:
    memory, quarter = load["memory"], len(load["memory"]) // 4
    early, late = (
        statistics.median(each["python"] for each in memory[at:][:quarter]) for at in (quarter, -quarter)
    )
    every = load["requests"]["all"]
    pace = rounded(every["count"] / load["seconds"])
    text = f"""With two workers, {CLIENTS} clients on the same machine get {pace}
        replies a second to a mix of jobs, uploads and lists. The median takes {duration(every["median"])}, and 99%
        take under {duration(every["p99"])}. The API and the workers then use {megabytes(late)}."""
    faults = sum(count for status, count in load["statuses"].items() if status.startswith("5"))
    growth = late / early - 1
    return [paragraph(text)], [
        target(f"5xx replies to {CLIENTS} clients", "none", str(faults), not faults),
        target("Memory under that load", f"flat: under {FLAT:+.0%}", f"{growth:+.1%}", growth < FLAT),
    ]
