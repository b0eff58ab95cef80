"""The test, its causes and the size, as the one computation behind `compare` and `drift`."""

import math
import secrets
import time
from functools import cached_property
from itertools import pairwise

import numpy as np

from pcdist.computation import Computation, Nested, Report, Round, Shard, State
from pcdist.logs.scores.hypotheses import Singles
from pcdist.logs.scores.score_set import ScoreSet
from pcdist.logs.two_sample import held_out, size
from pcdist.logs.two_sample.conclusion import concluded, corrected
from pcdist.logs.two_sample.design import Design, permutation_design
from pcdist.logs.two_sample.pair import LogPair
from pcdist.logs.two_sample.permutation import Statistics, least_p_value, permutations_of, smaller_count
from pcdist.logs.two_sample.result import Evidence, Found, SourceOptions, TwoSampleResult
from pcdist.logs.two_sample.selection import Causes
from pcdist.logs.two_sample.stretches import stretch_evidence
from pcdist.logs.two_sample.units import Units, View, random_ranks
from pcdist.runtime.blas import serial_blas

CELLS_PER_SECOND = 600_000
"""A cautious guess, by which a time limit becomes a number of rows. A clock would vary the answer."""
_FEWEST_CELLS, _FEWEST_ROWS = 120_000, 200
"""Under any time limit."""
_SHARD_CELLS, _MOST_SHARDS = 4_000_000, 16
_STEP_CELLS, _FEWEST_STEP_ROWS = 300_000, 1500
"""What is summed between two looks at the clock."""
_FEW_BUNDLES = 40
"""With fewer, the folds of the estimate are too small to choose scores on their own."""
_SHARES = {"episodes": 0.2, "learners": 0.01, "stretches": 0.01}
"""Of the false alarms. What the last two find is gross, so that little does. The scores have the rest."""
_LEARNED_EPISODES = 50
"""Fewer leave `found` so wide that the learners need not guard it."""
_PROGRESS = {"sums": (0.0, 0.6), "test": (0.6, 0.8), "bound": (0.8, 1.0)}
_BUNDLING, _FITTING, _PERMUTING, _ORDERING, _BOUNDING = range(5)
_LEARNING = _BOUNDING + len(size.STAGES)
"""Each purpose has random numbers of its own, so that any process can repeat any step."""


class TwoSampleTest(Computation[TwoSampleResult]):
    """Three rounds, each with shards for each view:

    sums    the scores' sums by bundle
    test    the permutations, with the causes and the estimate; and a shard for each of the further tests
    bound   where the test has rejected, the draws for the lower bound

    The scores are no part of a checkpoint: they follow from the seed.
    """

    def __init__(
        self,
        logs: LogPair,
        options: SourceOptions,
        *,
        resplits: int = 0,
        seconds: float | None = None,
        risk_share: float = 1.0,
    ) -> None:
        """`risk_share` is how much of the risk its lower bound has, if that is one of several."""
        self._risk_share = risk_share
        self._logs, self._options, self._resplits, self._seconds = logs, options, resplits, seconds
        if options.block_length != 1:
            logs.score_order()
        self._most_rows = _affordable_rows(seconds or math.inf, len(logs.variables))
        self.uses_all_rows = max(logs.p.rows, logs.q.rows) <= self._most_rows
        self._views: dict[tuple[int, int], View] = {}
        self._score_sets: dict[tuple[int, int], ScoreSet] = {}

    @cached_property
    def design(self) -> Design:
        significance = self._options.significance * (1 - sum(_SHARES.values()))
        return permutation_design(self._logs, significance, self._options.block_length)

    @cached_property
    def _episodes(self) -> LogPair | None:
        return self._logs.of_episodes()

    @cached_property
    def _shares(self) -> dict[str, float]:
        """The further tests that apply, each with its share of the false alarms, or none if it cannot use it."""
        shares, has_units = {}, min(self.design.views[-1].units.counts) >= held_out.FEWEST_UNITS
        if self._episodes:
            in_q = np.repeat([False, True], [self._episodes.p.rows, self._episodes.q.rows])
            if (least := least_p_value(in_q) / self._options.significance) <= 1:
                shares["episodes"] = _SHARES["episodes"] * (least <= _SHARES["episodes"])
        if has_units and (self._logs.noun == "rows" or min(self.design.counts) >= _LEARNED_EPISODES):
            shares["learners"] = _SHARES["episodes" if self._logs.is_sampled else "learners"]
        if self._logs.is_logged and self._options.block_length != 1:
            shares["stretches"] = _SHARES["stretches"] * has_units
        return shares

    @property
    def _view_share(self) -> float:
        return (1 - sum(self._shares.values())) / len(self.design.views)

    @serial_blas()
    def start(self) -> Round:
        # Up to 2^53, a seed survives any JSON reader.
        seed = secrets.randbits(53) if self._options.seed is None else self._options.seed
        summary = {"stage": "sums", "seed": seed}
        return Round(summary, [shard for task in self._tasks(summary) for shard in self._summing_shards(task)])

    @serial_blas()
    def advance(self, state: State, seconds: float) -> Shard:
        if state["stage"] == "sums":
            return self._summed(state, time.perf_counter() + seconds)
        if "further" in state:
            return self._further(state, seconds)
        work = self._tested if state["stage"] == "test" else self._bounded
        return Shard(work(state), finished=True)

    def gather(self, finished: Round) -> Round:
        summary, states = finished.summary, [shard.state for shard in finished.shards]
        if summary["stage"] == "sums":
            following = summary | {"stage": "test"}
            shards = [Shard(task | {"pieces": _of_view(states, task)}) for task in self._tasks(following)]
            further = [Shard(following | {"further": name, "nested": None}) for name in self._shares]
            return Round(following, shards + further)
        if summary["stage"] == "test":
            following = summary | {"stage": "bound"}
            rejected = [task for task in self._tasks(following) if states[task["view"]]["causes"]]
            shards = [Shard(task | {"step": step}) for task in rejected for step in range(len(size.STAGES))]
            return Round(following | {"tests": states, "bounds": []}, shards)
        return Round(summary | {"bounds": states})

    def report(self, current: Round) -> Report[TwoSampleResult]:
        if not current.shards:
            return Report(1.0, self._result(current.summary))
        start, end = _PROGRESS[current.summary["stage"]]
        done = sum(map(_share_done, current.shards)) / len(current.shards)
        return Report(start + (end - start) * done, None)

    def _tasks(self, summary: State) -> list[State]:
        """One for each view."""
        return [summary | {"view": number} for number in range(len(self.design.views))]

    def _view(self, task: State) -> View:
        """With its units in bundles."""
        key = task["seed"], task["view"]
        if key not in self._views:
            view, generator = self.design.views[task["view"]], _generator(task, _BUNDLING)
            units = view.units if self.uses_all_rows else view.units.thinned(self._most_rows, generator)
            # Whoever asks for single rows says that their order means nothing.
            bundled = units.bundled(generator, in_order=self._options.block_length != 1)
            self._views[key] = view._replace(units=bundled)
        return self._views[key]

    def _score_set(self, task: State) -> ScoreSet:
        key = task["seed"], task["view"]
        if key not in self._score_sets:
            (columns, units, *_), generator = self._view(task), _generator(task, _FITTING)
            self._score_sets[key] = self._logs.score_set(columns, units.rows, sum(units.counts), generator)
        return self._score_sets[key]

    def _summing_shards(self, task: State) -> list[Shard]:
        view = self._view(task)
        rows = len(view.units.rows)
        pieces = min(1 + rows * len(view.columns) // _SHARD_CELLS, _MOST_SHARDS)
        ends = np.linspace(0, rows, pieces + 1).astype(int).tolist()
        return [
            Shard(task | {"first": first, "next": first, "end": end, "sums": None})
            for first, end in pairwise(ends)
        ]

    def _summed(self, state: State, deadline: float) -> Shard:
        """Adds rows from `next` on to the sums of the shard's bundles: a step, and more while there is time."""
        units, score_set = self._view(state).units, self._score_set(state)
        step_rows = max(_STEP_CELLS // len(score_set.columns), _FEWEST_STEP_ROWS)
        row, end, first_bundle = state["next"], state["end"], units.bundle[state["first"]]
        sums = np.zeros((units.bundle[end - 1] - first_bundle + 1, score_set.size), np.float32)
        if state["sums"] is not None:
            sums += state["sums"]
        while True:
            step = slice(row, min(row + step_rows, end))
            bundle = units.bundle[step] - first_bundle
            sums[bundle[0] : bundle[-1] + 1] += score_set.sums(units.rows[step], bundle)
            row = step.stop
            if row == end or time.perf_counter() >= deadline:
                return Shard(state | {"next": row, "sums": sums}, finished=row == end)

    def _tested(self, task: State) -> State:
        units, score_set, generator = self._view(task).units, self._score_set(task), _generator(task, _PERMUTING)
        significance = self._options.significance * self._view_share
        test_statistics = Statistics(
            _bundle_means(task["pieces"], units), score_set.hypotheses, smaller_count(units.bundle_in_q)
        )
        permutations = permutations_of(units.bundle_in_q, significance, self._resplits, generator)
        p_values, permutation_p_values = test_statistics.test(permutations)
        can_reject = least_p_value(units.bundle_in_q) <= significance

        # A permutation has a size where the test rejects it, so that the noise is that of the very same answer.
        reported = np.append(0, np.resize(np.arange(1, len(permutations)), self._resplits))
        sized = np.unique(reported[permutation_p_values[reported] <= significance] if can_reject else reported)
        sizes = np.zeros(len(permutations))
        if len(sized):
            forced = len(units.bundle_in_q) < _FEW_BUNDLES or not can_reject
            sizes[sized] = size.estimates(
                score_set, test_statistics, units, permutations[sized], generator, forced=forced
            )

        causes = Causes(self._logs, score_set, test_statistics, units, generator).listed(p_values, significance)
        return {
            "p_value": float(p_values.min()),
            "can_reject": can_reject,
            "causes": [cause.model_dump() for cause in causes],
            "sizes": sizes[reported],
        }

    def _further(self, task: State, seconds: float) -> Shard:
        """The episodes are two tables of their own, which get this whole test."""
        name, generator = task["further"], _generator(task | {"view": 0}, _LEARNING)
        share = self._shares[name] or 1.0
        significance, risk = share * self._options.significance, 1 - self._options.confidence
        if name == "stretches":
            evidence = stretch_evidence(self._logs, self.design.times, significance)
        elif name == "learners":
            view = next(view for view in self.design.views if min(view.units.counts) >= held_out.FEWEST_UNITS)
            evidence = held_out.held_out_evidence(
                self._logs, view, significance, risk, share * self._risk_share, generator
            )
        else:
            assert self._episodes
            options = SourceOptions(significance=significance, confidence=1 - risk, seed=task["seed"])
            test = TwoSampleTest(self._episodes, options, seconds=self._seconds, risk_share=share)
            nested, (_, result, _) = Nested(test).step(task["nested"], seconds)
            if nested or result is None:
                return Shard(task | {"nested": nested})
            # Where the episodes depend on each other, the rows have long blocks already, and know what those hide.
            found = result.found if result.causes else Found(lower=0.0, upper=0.0)
            l1 = result.l1 if result.causes else 0.0
            evidence = Evidence(p_value=result.p_value, causes=result.causes, l1=l1, found=found)
        return Shard({"further": name, "evidence": evidence.model_dump()}, finished=True)

    def _bounded(self, task: State) -> State:
        view = self._view(task)
        ranks = random_ranks(view.units.bundle_in_q, _generator(task, _ORDERING))
        generator = _generator(task, _BOUNDING + task["step"])
        return {"view": task["view"], "gaps": size.counted_gaps(self._logs, view, ranks, task["step"], generator)}

    def _result(self, summary: State) -> TwoSampleResult:
        views = [corrected(self._evidence(task), self._view_share) for task in self._tasks(summary)]
        others = {
            state["further"]: corrected(Evidence.model_validate(state["evidence"]), self._shares[state["further"]])
            for state in summary["tests"][len(views) :]
        }
        result = concluded(self._logs, self.design, views, others, self._options.significance, summary["seed"])
        if not self.uses_all_rows:
            result.warnings.append(
                f"To keep the time limit, about {self._most_rows:,.0f} rows of each table were used."
            )
        return result

    def _evidence(self, task: State) -> Evidence:
        test = task["tests"][task["view"]]
        estimate, *resplits = test["sizes"].tolist()
        gaps = np.concatenate([[], *(state["gaps"] for state in _of_view(task["bounds"], task))])
        risk, share = 1 - self._options.confidence, self._view_share * self._risk_share
        l1, found = size.sized(self._view(task), estimate, gaps, risk, share)
        return Evidence.model_validate(test | {"l1": l1, "found": found, "resplits": resplits})


def _affordable_rows(seconds: float, columns: int) -> float:
    """Of each table. A second goes to what does not grow with the rows, and few columns cost as much as 20."""
    cells = max((seconds - 1) * CELLS_PER_SECOND, _FEWEST_CELLS)
    return max(cells / 2 / max(columns, 20), _FEWEST_ROWS)


def _generator(task: State, purpose: int) -> np.random.Generator:
    return np.random.default_rng([task["seed"], task["view"], purpose])


def _of_view(states: list[State], task: State) -> list[State]:
    return [state for state in states if state["view"] == task["view"]]


def _share_done(shard: Shard) -> float:
    state = shard.state
    if "end" not in state:
        return shard.finished
    return float((state["next"] - state["first"]) / (state["end"] - state["first"]))


def _bundle_means(pieces: list[State], units: Units) -> Singles:
    """Bundles by scores. A bundle may be spread over two pieces."""
    rows_of_bundle = np.bincount(units.bundle)
    means = np.zeros((len(rows_of_bundle), pieces[0]["sums"].shape[1]), np.float32)
    for piece in pieces:
        first = units.bundle[piece["first"]]
        means[first : first + len(piece["sums"])] += piece["sums"]
    means /= rows_of_bundle[:, None]
    return means
