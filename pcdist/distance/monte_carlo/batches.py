"""Seeded batches of draws, which are the same on any number of threads."""

import math
import secrets
import time
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple, TypeVar

import numpy as np

from pcdist.circuit.circuit import Circuit, Floats, Integers, derived
from pcdist.circuit.compact import compact
from pcdist.circuit.evaluation import FLOW_ROWS, evaluate
from pcdist.circuit.sampling import sample_rows
from pcdist.distance.monte_carlo.models import SEEDS
from pcdist.runtime.kernel import inner_kernel
from pcdist.runtime.threads import parallel_map, thread_count

Batch = TypeVar("Batch")

FIRST_BATCH = 128
LARGEST_BATCH = 5120
"""The default of 10,000 samples then makes a batch for each of two threads."""
CELLS_PER_BATCH = 2**20
EDGE_VISITS_PER_BATCH = 2**27
"""These two keep a batch within 8 MB of rows and a fraction of a second."""
GAUSSIAN_VISITS = 64
"""A row skips most of a tree, but no index keeps it from any Gaussian of a mixture."""
WAVE_SECONDS = 0.1
"""How much each thread draws ahead, at the most."""
THREAD_SECONDS = 0.0005
"""Batches quicker than this are not worth starting threads for."""

TIE = 1e-13
"""Logs that differ by less than this share of their size are equal up to rounding."""


class LogRatios(NamedTuple):
    """log p − log q at draws from p and from q. It is infinite where one side hits more point masses."""

    under_p: Floats
    under_q: Floats


class Schedule(NamedTuple):
    seed: int
    samples: int
    may_stop_early: bool = False
    """Start with small batches."""


def new_seed() -> int:
    return secrets.randbelow(SEEDS)


def draw_ratios(p: Circuit, q: Circuit, size: int, generator: np.random.Generator) -> LogRatios:
    """Draws from each circuit of a `comparable` pair."""
    return LogRatios(*(log_ratios(p, q, sample_rows(circuit, size, generator)) for circuit in (p, q)))


def log_ratios(p: Circuit, q: Circuit, rows: Floats) -> Floats:
    """Point masses count first. Ties are exactly 0, in whatever order the circuits add their terms."""
    ratios = np.empty(len(rows))
    _subtract(*evaluate(p, rows), *evaluate(q, rows), ratios)
    return ratios


@inner_kernel
def _subtract(p_hits: Integers, p_logs: Floats, q_hits: Integers, q_logs: Floats, ratios: Floats) -> None:
    for row in range(len(ratios)):
        ratio = p_logs[row] - q_logs[row]
        ratio = ratio if abs(ratio) >= TIE * (1000 + abs(p_logs[row])) else 0.0
        ratios[row] = ratio if p_hits[row] == q_hits[row] else math.inf * (p_hits[row] - q_hits[row])


def seeded_batches(
    draw: Callable[[int, np.random.Generator], Batch], circuits: tuple[Circuit, ...], schedule: Schedule
) -> Iterator[Batch]:
    """`draw(size, generator)` for one batch after another. Its number alone decides its size and its generator.

    Threads draw ahead, but never more than has been drawn so far, so a caller that stops early wastes little.
    """
    for circuit in circuits:
        build_indexes(circuit)
    sizes = enumerate(_sizes(circuits, schedule))
    threads, drawn = thread_count(), 0
    wave = 1 if schedule.may_stop_early else threads

    def numbered(batch: tuple[int, int]) -> Batch:
        return draw(batch[1], np.random.default_rng([batch[0], schedule.seed]))

    while batches := list(islice(sizes, wave)):
        began = time.perf_counter()
        results = parallel_map(numbered, batches)
        seconds = (time.perf_counter() - began) / len(batches)
        drawn += len(batches)
        yield from results
        if seconds > THREAD_SECONDS:
            wave = threads * max(1, min(int(WAVE_SECONDS / seconds / threads), drawn // threads, 16))


@derived
def build_indexes(circuit: Circuit) -> None:
    """Before the threads start, each of which would build its own."""
    evaluate(circuit, sample_rows(circuit, FLOW_ROWS, np.random.default_rng(0)))


def batch_size(circuits: tuple[Circuit, ...]) -> int:
    edges = 1 + sum(
        circuit.edges + GAUSSIAN_VISITS * np.count_nonzero(circuit.intervals.scale) for circuit in circuits
    )
    fitting = min(CELLS_PER_BATCH // len(circuits[0].variables), EDGE_VISITS_PER_BATCH // int(edges))
    return min(max(fitting, FLOW_ROWS), LARGEST_BATCH)


def _sizes(circuits: tuple[Circuit, ...], schedule: Schedule) -> Iterator[int]:
    largest, drawn = batch_size(circuits), 0
    while drawn < schedule.samples:
        size = min(
            max(FIRST_BATCH, drawn) if schedule.may_stop_early else largest, largest, schedule.samples - drawn
        )
        drawn += size
        yield size


@derived
def seconds_per_sample(circuit: Circuit) -> float:
    """One draw and two evaluations, timed once. The first of the trials pays for compiling and indexing."""
    compacted, generator, trials = compact(circuit), np.random.default_rng(0), []
    size = min(max(2**20 // (compacted.edges + 1), 64), 2048)
    for _ in range(3):
        began = time.thread_time()
        rows = sample_rows(compacted, size, generator)
        evaluate(compacted, np.concatenate([rows, rows]))
        trials.append(time.thread_time() - began)
    return min(trials) / size
