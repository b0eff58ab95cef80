"""EM on a given circuit. Where no row has a choice, its first iteration is the closed form."""

import math
import time
from copy import deepcopy
from dataclasses import replace
from functools import cached_property

import numpy as np

from pcdist.circuit.circuit import Circuit, Floats, point_variables
from pcdist.circuit.evaluation import evaluate
from pcdist.circuit.spans import owners
from pcdist.computation import Computation, Report, Round, Shard, State
from pcdist.errors import InvalidTable
from pcdist.learn.refit.counting import Counts, add_counts, no_counts
from pcdist.learn.refit.options import RefitOptions, Refitted
from pcdist.learn.refit.parameters import maximised
from pcdist.learn.refit.rows import circuit_rows
from pcdist.learn.refit.widths import narrow_scales, with_kept_widths
from pcdist.table.table import Table, listed

TOLERANCE = 1e-5
"""EM stops at an iteration that gains less than this, in nats per row."""
EDGES_PER_BATCH = 20_000_000
"""Rows times the circuit's size."""
FEWEST_ROWS, MOST_ROWS = 64, 20_000
"""Of a batch: enough to pay for a call, and few enough for a short slice."""
SHOWN_ROWS = 5
LEFT_OUT = "and were left out, so no distance from it shows them"
UNSETTLED = "EM had not settled after `max_iterations`. More of them may fit the rows better."

Refit = tuple[Circuit, Refitted]
"""The new circuit, and what there is to say about it."""


def batch_rows(circuit_size: int) -> int:
    return min(FEWEST_ROWS + EDGES_PER_BATCH // circuit_size, MOST_ROWS)


class Refitting(Computation[Refit]):
    """A round is one pass over the rows: it scores the summary's `parameters`, and counts for the next ones."""

    def __init__(self, circuit: Circuit, train: Table, validation: Table | None, options: RefitOptions) -> None:
        self._old, self._options, self._warnings = circuit, options, train.warnings
        self._rows = circuit_rows(circuit, train)
        self._held = self._rows[:0] if validation is None else circuit_rows(circuit, validation)
        self._latest: tuple[State, Circuit] = ({}, circuit)

    def start(self) -> Round:
        return self._pass({"scores": [], "judged": -math.inf}, self._old)

    def advance(self, state: State, seconds: float) -> Shard:
        deadline, circuit = time.perf_counter() + seconds, self._circuit(state["parameters"])
        state = state | {"counts": deepcopy(state["counts"]) or list(no_counts(circuit))}
        size = circuit.edges + circuit.nodes + sum(matrix.size for matrix in circuit.covariances.values())
        step = batch_rows(size)
        while True:
            if (first := state["done"]) < len(self._rows):
                logs, hidden = add_counts(circuit, self._rows[first : first + step], Counts(*state["counts"]))
                impossible = first + np.flatnonzero(logs == -np.inf)
                state["hidden"] += hidden
                state["total"] += float(logs[logs > -np.inf].sum())
                state["unexplained"] += len(impossible)
                state["shown"] = [*state["shown"], *impossible[:SHOWN_ROWS].tolist()][:SHOWN_ROWS]
            else:
                logs = evaluate(circuit, self._held[first - len(self._rows) :][:step])[1]
                state["held_total"] += float(logs[logs > -np.inf].sum())
            state["done"] += len(logs)
            finished = state["done"] == len(self._rows) + len(self._held)
            if finished or time.perf_counter() >= deadline:
                return Shard(state, finished)

    def gather(self, finished: Round) -> Round:
        before, state = finished.summary, finished.shards[0].state
        if not (explained := len(self._rows) - state["unexplained"]):
            raise InvalidTable(
                "Every row has probability 0 in the circuit, whatever its weights. Do the columns hold the values "
                f"and labels of its variables?{self._strange_columns()}"
            )
        score, iterations = state["total"] / explained, len(before["scores"])
        judged = state["held_total"] / len(self._held) if len(self._held) else score
        # The prior can cost more likelihood than a late iteration gains.
        if iterations > 1 and (judged < before["judged"] or score < before["scores"][-1]):
            return Round(before)
        summary = {key: state[key] for key in ("parameters", "unexplained", "shown")}
        summary |= {"scores": [*before["scores"], score], "judged": judged}
        settled = not state["hidden"] or (iterations > 1 and judged < before["judged"] + TOLERANCE)
        summary["unsettled"] = not settled and iterations == self._options.max_iterations
        if iterations and (settled or summary["unsettled"]):
            return Round(summary)
        current = self._circuit(state["parameters"])
        counts = with_kept_widths(current, Counts(*state["counts"]), self._old, self._narrow)
        # Where EM has much to do, its counts lean to the old parameters already.
        damped = self._options.pseudocount is None and state["hidden"] < explained / 2
        following = maximised(current, counts, self._old, self._options.pseudocount or 1.0, damped=damped)
        return self._pass(summary, following)

    def report(self, current: Round) -> Report[Refit]:
        summary = current.summary
        if current.shards:
            passes = len(summary["scores"]) + current.shards[0].state["done"] / (len(self._rows) + len(self._held))
            return Report(passes / (self._options.max_iterations + 1), None)
        warnings = [self._unexplained(summary)] if summary["unexplained"] else []
        if summary["unsettled"]:
            warnings.append(UNSETTLED)
        warnings += self._warnings
        circuit = replace(self._circuit(summary["parameters"]), warnings=tuple(warnings))
        refitted = Refitted(
            circuit=circuit.id,
            rows=len(self._rows),
            unexplained_rows=summary["unexplained"],
            log_likelihoods=summary["scores"],
            warnings=warnings,
        )
        return Report(1.0, (circuit, refitted))

    @cached_property
    def _narrow(self) -> Floats:
        return narrow_scales(self._old, self._rows)

    def _pass(self, summary: State, circuit: Circuit) -> Round:
        sums = {"done": 0, "total": 0.0, "held_total": 0.0, "unexplained": 0, "shown": [], "hidden": 0}
        return Round(summary, [Shard({"parameters": _parameters(circuit), "counts": None, **sums})])

    def _circuit(self, parameters: State) -> Circuit:
        """The last one is kept, and with it all that was derived from it."""
        if self._latest[0] is not parameters:
            old = self._old
            circuit = replace(
                old,
                graph=old.graph._replace(weight=parameters["weight"]),
                points=old.points._replace(mass=parameters["points"]),
                intervals=old.intervals._replace(**parameters["intervals"]),
                covariances=dict(zip(old.covariances, parameters["covariances"], strict=True)),
            )
            self._latest = parameters, circuit
        return self._latest[1]

    def _unexplained(self, summary: State) -> str:
        count, shown = summary["unexplained"], [row + 1 for row in summary["shown"]]
        return (
            f"{count:,} of {len(self._rows):,} rows are impossible in this circuit, {LEFT_OUT}. "
            f"The first: row {listed(shown)}.{self._strange_columns()}"
        )

    def _strange_columns(self) -> str:
        """Those with values beyond the ends of all their leaves, the most often first."""
        old = self._old
        variable = np.append(point_variables(old), old.graph.variable[owners(old.intervals.start)])
        least, most = np.full(len(old.variables), np.inf), np.full(len(old.variables), -np.inf)
        np.minimum.at(least, variable, np.append(old.points.value, old.intervals.lower))
        np.maximum.at(most, variable, np.append(old.points.value, old.intervals.upper))
        beyond = ((self._rows < least) | (self._rows > most)).sum(axis=0)
        worst = [f"{old.variables[at].name!r} ({beyond[at]:,})" for at in np.argsort(-beyond)[:3] if beyond[at]]
        return f" Most values that it has no leaf for are in {', '.join(worst)}." if worst else ""


def _parameters(circuit: Circuit) -> State:
    intervals: dict[str, Floats] = {
        name: getattr(circuit.intervals, name) for name in ("mass", "location", "scale")
    }
    return {
        "weight": circuit.graph.weight,
        "points": circuit.points.mass,
        "intervals": intervals,
        "covariances": list(circuit.covariances.values()),
    }
