"""Mixtures whose components share one structure.

The work has three stages. The splits are made, as for a single circuit. Then EM is tried on longer and longer
beginnings of their list, since a mixture does best on a smaller structure than a single circuit. Last, the best
trial is run on all training rows, or on each bootstrap sample of them.
"""

from dataclasses import replace
from threading import Lock

import numpy as np

from pcdist.circuit.circuit import Circuit, Integers
from pcdist.circuit.flows.structure import Mixture, joined, mixture_nodes
from pcdist.computation import Computation, Report, Round, Shard, State
from pcdist.errors import LimitExceeded
from pcdist.learn.strudel.em import Fitting, clusters
from pcdist.learn.strudel.growth import Growth
from pcdist.learn.strudel.options import StrudelMixtureOptions
from pcdist.learn.strudel.sample import Sample

COMPONENTS = (2, 5, 10, 20, 30)
FEWEST_SPLITS = 50
"""Trials have no splits, this many, twice as many, and so on, until two in a row bring no gain."""
MOST_NODES_PER_COLUMN = 8
"""Of a tree, before any split."""


class MixtureLearning(Computation[Circuit]):
    """Every state names its `stage`. Those of EM runs carry the `splits` of their structure."""

    def __init__(self, sample: Sample, options: StrudelMixtureOptions, structure: Circuit | None) -> None:
        self.sample, self.options = sample, options
        self.counts = COMPONENTS if options.components is None else (options.components,)
        settled = options.components is not None and options.max_splits is not None
        self.searched = sample if settled else sample.with_validation(options.seed)
        room = options.max_mixture_nodes // (options.bags * self.counts[0])
        limited = options.model_copy(update={"max_nodes": max(min(options.max_nodes, room), 1)})
        self.growth = Growth(self.searched, limited, structure)
        if room < MOST_NODES_PER_COLUMN * len(sample.variables):
            self._check_size()
        self._lock = Lock()
        self._fittings: dict[tuple[str, int], Fitting] = {}
        self._circuit: Circuit | None = None

    def start(self) -> Round:
        return Round({"stage": "splits"}, [Shard({**self.growth.start().state, "stage": "splits"})])

    def advance(self, state: State, seconds: float) -> Shard:
        if state["stage"] == "splits":
            return self.growth.advance(state, seconds)
        fitting = self._fitting(state)
        if "weights" not in state:
            generator = np.random.default_rng([self.options.seed, state["bag"]])
            state = fitting.started(clusters(self._rows(state).train, state["components"], generator), state)
        shard = fitting.advance(state, seconds)
        if shard.finished and state["stage"] == "trials":
            return Shard({name: shard.state[name] for name in ("components", "score", "iterations")}, True)
        return shard

    def gather(self, finished: Round) -> Round:
        summary, states = finished.summary, [shard.state for shard in finished.shards]
        if summary["stage"] == "splits":
            summary = {"splits": states[0]["splits"], "warnings": states[0]["warnings"], "best": None}
            if self.searched.validation is not None:
                return self._trials({**summary, "length": 0, "misses": 0})
            best = {"length": len(summary["splits"]), "components": self.counts[0]}
            return self._runs({**summary, "best": best})
        if summary["stage"] == "trials":
            return self._after_trials(summary, max(states, key=lambda trial: trial["score"]))
        weights = np.hstack([state["weights"] for state in states])
        return Round({**summary, "weights": weights, "shares": np.hstack([state["shares"] for state in states])})

    def report(self, current: Round) -> Report[Circuit]:
        summary = current.summary
        if current.shards:
            return Report(self._progress(current), None)
        if self._circuit is None:
            structure = self.growth.structure(summary["splits"][: summary["best"]["length"]], lean=True)
            circuit = joined(Mixture(structure, summary["weights"], summary["shares"]))
            self._circuit = replace(circuit, warnings=tuple(summary["warnings"]))
        return Report(1.0, self._circuit)

    def _trials(self, summary: State) -> Round:
        """More splits call for no more components, so later trials take the best count and the one below it."""
        run = self._run("trials", summary["splits"][: summary["length"]], self.options.max_iterations)
        structure = self._fitting(run).structure
        counts = [count for count in self.counts if self._size(structure, count) <= self.options.max_mixture_nodes]
        if summary["best"] is not None:
            counts = [count for count in counts if count <= summary["best"]["components"]][-2:]
        return Round({**summary, "stage": "trials"}, [Shard({**run, "components": count}) for count in counts])

    def _after_trials(self, summary: State, trial: State) -> Round:
        if summary["best"] is None or trial["score"] > summary["best"]["score"]:
            summary = {**summary, "best": {**trial, "length": summary["length"]}, "misses": 0}
        else:
            summary = {**summary, "misses": summary["misses"] + 1}
        length = min(max(2 * summary["length"], FEWEST_SPLITS), len(summary["splits"]))
        if length == summary["length"] or summary["misses"] == 2:
            return self._runs(summary)
        return self._trials({**summary, "length": length})

    def _runs(self, summary: State) -> Round:
        """Rows that were held out are learned from again, so the trial's iterations stand in for them."""
        best, options = summary["best"], self.options
        held_out = self.searched is not self.sample
        iterations = best["iterations"] if held_out else options.max_iterations
        run = self._run("runs", summary["splits"][: best["length"]], iterations)
        run["components"] = best["components"]
        bags = [{**run, "bag": bag, "resampling": [options.seed, bag, 1]} for bag in range(options.bags)]
        return Round({**summary, "stage": "runs"}, list(map(Shard, bags if options.bags > 1 else [run])))

    def _run(self, stage: str, splits: Integers, max_iterations: int) -> State:
        return {"stage": stage, "splits": splits, "bag": 0, "iterations": 0, "max_iterations": max_iterations}

    def _rows(self, run: State) -> Sample:
        return self.searched if run["stage"] == "trials" else self.sample

    def _fitting(self, run: State) -> Fitting:
        """The shards of a round share one, and only the latest is kept."""
        key = run["stage"], len(run["splits"])
        with self._lock:
            if key not in self._fittings:
                self._fittings.clear()
                _, train, validation = self._rows(run)
                structure = self.growth.structure(run["splits"], lean=True)
                smoothing = self.options.pseudocount, self.options.shrinkage
                self._fittings[key] = Fitting(structure, train, validation, *smoothing)
            return self._fittings[key]

    def _progress(self, current: Round) -> float:
        summary = current.summary
        if summary["stage"] == "splits":
            return 0.3 * self.growth.progress(current.shards[0].state)
        if summary["stage"] == "trials":
            return 0.3 + 0.4 * (summary["length"] / max(len(summary["splits"]), 1)) ** 0.5
        runs = [done or state["iterations"] / (state["max_iterations"] + 1) for state, done in current.shards]
        return 0.7 + 0.29 * sum(runs) / len(runs)

    def _size(self, structure: Circuit, components: int) -> int:
        return mixture_nodes(structure, components * self.options.bags)

    def _check_size(self) -> None:
        nodes = self._size(self.growth.structure(self.growth.start().state["splits"], lean=True), self.counts[0])
        if nodes > self.options.max_mixture_nodes:
            raise LimitExceeded(
                f"Even without a split, the mixture would have {nodes:,} nodes, and `max_mixture_nodes` is "
                f"{self.options.max_mixture_nodes:,}. Ask for fewer `components` or `bags`."
            )
