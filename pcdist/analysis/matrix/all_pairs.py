"""The L1 distances of all pairs among many circuits."""

import time
from collections.abc import Callable, Iterable, Sequence
from itertools import combinations
from typing import Any, Unpack

import numpy as np

from pcdist import keywords
from pcdist.analysis.matrix.distance_matrix import MAX_CIRCUITS, DistanceMatrix, MatrixOptions
from pcdist.bridge.coerce import CircuitLike, as_circuit
from pcdist.circuit.align import align
from pcdist.circuit.circuit import Circuit, Floats
from pcdist.circuit.renaming import renamed_circuit
from pcdist.computation import Computation, Nested, Report, Round, Shard, State, run
from pcdist.distance.exact import WORK_LIMIT_SECONDS, ExactL1
from pcdist.distance.options import ExactOptions, ScopeOptions
from pcdist.distance.result import Verdict, is_decided, verdict
from pcdist.errors import InvalidInput, LimitExceeded, blaming
from pcdist.queries.event_text import event_text
from pcdist.queries.events import event_boxes, event_maps
from pcdist.queries.transforms import condition, marginal
from pcdist.runtime.base_models import spelt_out

MOST_SHARDS = 32
"""A process keeps the plan of each shard's current pair, so this also bounds its memory."""
CHECKING_SECONDS = 2.0
"""With a tolerance of 0, pairs are checked against the work limit for this long before the work begins."""
_UNKNOWN = (1.0, 0.0, 2.0, 0.0, 2.0)


@spelt_out(ExactOptions)
def l1_matrix(
    circuits: Iterable[CircuitLike],
    *,
    progress: Callable[[Report[DistanceMatrix]], None] | None = None,
    **options: Unpack[keywords.ExactOptionsDict],
) -> DistanceMatrix:
    """The L1 of all pairs. Each option, `time_limit` too, applies to every pair on its own.

    >>> import pcdist
    >>> from pcdist.examples import path
    >>> matrix = pcdist.l1_matrix([path("robot_before.json"), path("robot_after.json")])
    >>> round(matrix.l1[0][1], 4)
    1.037

    Parameters
    ----------
    circuits
        2 to 200 circuits.
    progress
        Called now and then with a report of how far the work is.

    Returns
    -------
    DistanceMatrix
        `l1`, `lower` and `upper` each have a row and a column for every circuit.
    """
    if isinstance(circuits, str) or not isinstance(circuits, Iterable):
        raise InvalidInput("`circuits` must be a list of circuits.")
    return run(L1Matrix(list(circuits), MatrixOptions.checked(**options)), progress)


class L1Matrix(Computation[DistanceMatrix]):
    """Of n shards, shard k does the pairs k, k + n, … in turn. It keeps five numbers for each pair (l1, the
    certain interval and that of the estimate), and the checkpoint of the one that it is at."""

    def __init__(
        self,
        circuits: Sequence[CircuitLike],
        options: MatrixOptions,
        *,
        work_limit_seconds: float = WORK_LIMIT_SECONDS,
    ) -> None:
        _check_count(len(circuits))
        given = _each(as_circuit, circuits)
        self._ids = [circuit.id for circuit in given]
        self._warnings = [f"In circuits[{at}]: {text}" for at, each in enumerate(given) for text in each.warnings]
        self._circuits = _all_comparable(given, options)
        self._condition = event_text(options.given)
        self._options = options.model_copy(update={"variables": None, "given": None, "rename": None})
        self._work_limit = work_limit_seconds
        self._pairs = list(combinations(range(len(given)), 2))
        self._shards = min(len(self._pairs), MOST_SHARDS)
        self._current: dict[int, tuple[int, ExactL1]] = {}
        if not options.tolerance:
            self._check_exact(time.perf_counter() + CHECKING_SECONDS)

    def start(self) -> Round:
        unknown = np.tile(_UNKNOWN, (len(self._pairs), 1))
        states = [
            {"pair": first, "done": 0, "nested": None, "progress": 0.0, "found": unknown[first :: self._shards]}
            for first in range(self._shards)
        ]
        return Round(shards=[Shard(state) for state in states])

    def advance(self, state: State, seconds: float) -> Shard:
        deadline, state = time.perf_counter() + seconds, state | {"found": state["found"].copy()}
        while True:
            exact = Nested(self._exact(state["pair"]))
            nested, (progress, distance, _) = exact.step(state["nested"], deadline - time.perf_counter())
            assert distance is not None
            estimate = distance.estimate or distance
            state["found"][state["done"]] = (
                distance.l1,
                distance.lower,
                distance.upper,
                estimate.lower,
                estimate.upper,
            )
            state |= {"nested": nested, "progress": progress if nested else 0.0}
            if not nested:
                self._current.pop(state["pair"] % self._shards)
                state |= {"pair": state["pair"] + self._shards, "done": state["done"] + 1}
            if (finished := state["done"] == len(state["found"])) or time.perf_counter() >= deadline:
                return Shard(state, finished)

    def report(self, current: Round) -> Report[DistanceMatrix]:
        states = [shard.state for shard in current.shards] or current.summary["shards"]
        found = np.empty((len(self._pairs), len(_UNKNOWN)))
        for first, state in enumerate(states):
            found[first :: self._shards] = state["found"]
        progress = sum(state["done"] + state["progress"] for state in states) / len(self._pairs)
        return Report(progress, self._matrix(found, finished=not current.shards))

    def _exact(self, pair: int) -> ExactL1:
        shard, (p, q) = pair % self._shards, self._pairs[pair]
        if shard not in self._current or self._current[shard][0] != pair:
            with blaming(f"With circuits[{p}] as p and circuits[{q}] as q"):
                sides = self._circuits[p], self._circuits[q]
                self._current[shard] = pair, ExactL1(*sides, self._options, work_limit_seconds=self._work_limit)
        return self._current[shard][1]

    def _check_exact(self, deadline: float) -> None:
        for pair in range(len(self._pairs)):
            if time.perf_counter() < deadline:
                self._exact(pair)

    def _matrix(self, found: Floats, *, finished: bool) -> DistanceMatrix:
        squares = np.zeros((len(_UNKNOWN), len(self._ids), len(self._ids)))
        squares[:, *np.triu_indices(len(self._ids), 1)] = found.T
        l1, lower, upper, *estimates = (squares + squares.transpose(0, 2, 1)).tolist()
        threshold, wide = self._options.threshold, found[:, 2] - found[:, 1] > self._options.tolerance
        sampled, verdicts, unsettled, warnings = (found[:, 1:3] != found[:, 3:]).any(), None, wide, self._warnings
        if threshold is not None:
            verdicts = [
                [_verdict(ends, threshold) for ends in zip(*rows, strict=True)]
                for rows in zip(lower, upper, *estimates, strict=True)
            ]
            unsettled = wide & (found[:, 1] <= threshold) & (threshold < found[:, 2])
            if estimated := (unsettled & ((threshold < found[:, 3]) | (found[:, 4] <= threshold))).sum():
                warnings = [*warnings, f"{estimated:,} of the {len(wide):,} verdicts rest on the estimates."]
        if finished and unsettled.any():
            p, q = self._pairs[unsettled.argmax()]
            fault = f"are wider than {self._options.tolerance:g}" if threshold is None else "hold the threshold"
            warnings = [
                *warnings,
                f"{unsettled.sum():,} of the {len(wide):,} intervals {fault}, "
                f"first that of circuits[{p}] and circuits[{q}]. Compare that pair alone to see why; a longer "
                "`time_limit` may narrow it.",
            ]
        return DistanceMatrix(
            circuits=self._ids,
            l1=l1,
            lower=lower,
            upper=upper,
            estimate_lower=estimates[0] if sampled else None,
            estimate_upper=estimates[1] if sampled else None,
            converged=not wide.any(),
            verdicts=verdicts,
            warnings=warnings,
            condition=self._condition,
        )


def _verdict(ends: Sequence[float], threshold: float) -> Verdict | None:
    certain = verdict(ends[0], ends[1], threshold)
    return certain if is_decided(certain) else verdict(ends[2], ends[3], threshold)


def _check_count(count: int) -> None:
    if count < 2:
        raise InvalidInput(f"A matrix needs at least 2 circuits, and got {count}.")
    if count > MAX_CIRCUITS:
        raise LimitExceeded(f"A matrix takes {MAX_CIRCUITS} circuits at the most, and got {count:,}.")


def _all_comparable(circuits: list[Circuit], options: ScopeOptions) -> list[Circuit]:
    """What `comparable` does for a pair, but once for each circuit."""
    variables, events = options.variables, [] if options.given is None else event_maps(options.given)
    if names := options.rename:
        # The first is p. Of the others, each that has the old names is renamed.
        having = [at for at in range(1, len(circuits)) if names.keys() <= circuits[at].variable_index.keys()]
        circuits = [
            renamed_circuit(each, names) if at in (having or [1]) else each for at, each in enumerate(circuits)
        ]
    if variables is not None:
        needed = [*variables, *(name for event in events for name in event)]
        circuits = _each(lambda circuit: marginal(circuit, needed), circuits)
    widest = circuits[0]
    for at, circuit in enumerate(circuits):
        with blaming(f"With the circuits before it as p, and circuits[{at}] as q"):
            widest = align(widest, circuit)[0]
    circuits = [align(circuit, widest)[0] for circuit in circuits]
    if options.given is None:
        return circuits
    event_boxes(widest, events)
    circuits = _each(lambda circuit: condition(circuit, events), circuits)
    return circuits if variables is None else [marginal(circuit, variables) for circuit in circuits]


def _each(function: Callable[[Any], Circuit], circuits: Sequence[Any]) -> list[Circuit]:
    results = []
    for at, circuit in enumerate(circuits):
        with blaming(f"In circuits[{at}]"):
            results.append(function(circuit))
    return results
