"""The test, its causes and the size, as the one computation behind `compare` and `drift`."""

import math
import secrets
import time
from functools import cached_property
from itertools import pairwise

import numpy as np

from pcdist.analysis.sources import size
from pcdist.analysis.sources.causes import Causes
from pcdist.analysis.sources.evidence import Evidence, deals_of, least_p_value
from pcdist.analysis.sources.findings import Cause, Change, Findings, Found, SourceOptions
from pcdist.analysis.sources.logs import Logs
from pcdist.analysis.sources.scores.battery import Battery
from pcdist.analysis.sources.units import Dealing, View, dealing
from pcdist.computation import Computation, Report, Round, Shard, State
from pcdist.runtime.blas import serial_blas

CELLS_PER_SECOND = 600_000
"""A cautious guess, by which a time limit becomes a number of rows. A clock would vary the answer."""
_FEWEST_CELLS, _FEWEST_ROWS, _FEW_BUNDLES = 120_000, 200, 40
_SHARD_CELLS, _STEP_CELLS, _MOST_SHARDS = 4_000_000, 300_000, 16
_PROGRESS = {"sums": (0.0, 0.6), "test": (0.6, 0.8), "bound": (0.8, 1.0)}
_BUNDLING, _FITTING, _DEALING, _ORDERING, _BOUNDING = range(5)


class Examination(Computation[Findings]):
    """Three rounds, each with shards for each view: the scores' sums by bundle; the deals, with the causes and the
    estimate; and, where the test has fired, the lower bound.

    The scores are no part of a checkpoint: they follow from the seed.
    """

    def __init__(
        self, logs: Logs, options: SourceOptions, *, resplits: int = 0, seconds: float | None = None
    ) -> None:
        self._logs, self._options, self._resplits = logs, options, resplits
        cells = max(((seconds or math.inf) - 1) * CELLS_PER_SECOND, _FEWEST_CELLS)
        self._most_rows = max(cells / 2 / max(len(logs.variables), 20), _FEWEST_ROWS)
        self.uses_all_rows = max(logs.p.rows, logs.q.rows) <= self._most_rows
        self._views: dict[tuple[int, int], View] = {}
        self._batteries: dict[tuple[int, int], Battery] = {}

    @cached_property
    def dealing(self) -> Dealing:
        return dealing(self._logs, self._options.significance, self._options.block_length)

    @serial_blas()
    def start(self) -> Round:
        # Up to 2^53, a seed survives any JSON reader.
        seed = secrets.randbits(53) if self._options.seed is None else self._options.seed
        shards = []
        for number in range(len(self.dealing.views)):
            view = self._view(seed, number)
            pieces = min(1 + len(view.units.rows) * len(view.columns) // _SHARD_CELLS, _MOST_SHARDS)
            ends = np.linspace(0, len(view.units.rows), pieces + 1).astype(int).tolist()
            task = {"stage": "sums", "seed": seed, "view": number, "sums": None}
            shards += [Shard(task | {"first": first, "next": first, "end": end}) for first, end in pairwise(ends)]
        return Round({"stage": "sums", "seed": seed}, shards)

    @serial_blas()
    def advance(self, state: State, seconds: float) -> Shard:
        if state["stage"] == "sums":
            return self._summed(state, time.perf_counter() + seconds)
        work = self._tested if state["stage"] == "test" else self._bounded
        return Shard(work(state), finished=True)

    def gather(self, finished: Round) -> Round:
        summary, states = finished.summary, [shard.state for shard in finished.shards]
        if summary["stage"] == "bound":
            return Round(summary | {"bounds": states})
        task, views = {"seed": summary["seed"]}, range(len(self.dealing.views))
        if summary["stage"] == "sums":
            task |= {"stage": "test"}
            pieces = [[state for state in states if state["view"] == view] for view in views]
            return Round(task, [Shard(task | {"view": view, "pieces": pieces[view]}) for view in views])
        task |= {"stage": "bound"}
        fired = [view for view in views if states[view]["causes"]]
        shards = [Shard(task | {"view": view, "step": step}) for view in fired for step in range(len(size.STAGES))]
        return Round(task | {"tests": states, "bounds": []}, shards)

    def report(self, current: Round) -> Report[Findings]:
        if not current.shards:
            return Report(1.0, self._findings(current.summary))
        start, end = _PROGRESS[current.summary["stage"]]
        done = [
            (state["next"] - state["first"]) / (state["end"] - state["first"]) if "end" in state else finished
            for state, finished in current.shards
        ]
        return Report(start + (end - start) * sum(done) / len(done), None)

    @property
    def _significance(self) -> float:
        """Of each view."""
        return self._options.significance / len(self.dealing.views)

    def _view(self, seed: int, number: int) -> View:
        if (seed, number) not in self._views:
            view, generator = self.dealing.views[number], np.random.default_rng([seed, number, _BUNDLING])
            units = (
                view.units
                if self.uses_all_rows
                else view.units.take(view.units.sample(self._most_rows, generator))
            )
            # Whoever asks for single rows says that their order means nothing.
            bundled = units.bundled(generator, in_order=self._options.block_length != 1)
            self._views[seed, number] = view._replace(units=bundled)
        return self._views[seed, number]

    def _prepared(self, state: State) -> tuple[View, Battery]:
        key = state["seed"], state["view"]
        view = self._view(*key)
        if key not in self._batteries:
            self._batteries[key] = Battery(self._logs, view.columns, view.units, _generator(state, _FITTING))
        return view, self._batteries[key]

    def _summed(self, state: State, deadline: float) -> Shard:
        view, battery = self._prepared(state)
        columns, units = view.columns, view.units
        at, end, first = state["next"], state["end"], units.bundle[state["first"]]
        sums = np.zeros((units.bundle[end - 1] - first + 1, battery.size), np.float32)
        sums += 0 if state["sums"] is None else state["sums"]
        while at < end and (at == state["next"] or time.perf_counter() < deadline):
            step = slice(at, at := min(at + max(_STEP_CELLS // len(columns), 1500), end))
            bundle = units.bundle[step]
            sums[bundle[0] - first : bundle[-1] - first + 1] += battery.sums(units.rows[step], bundle)
        return Shard(state | {"next": at, "sums": sums}, finished=at == end)

    def _tested(self, state: State) -> State:
        view, battery = self._prepared(state)
        generator, units, in_q = _generator(state, _DEALING), view.units, view.units.bundle_in_q
        means = np.zeros((len(in_q), battery.size), np.float32)
        for piece in state["pieces"]:
            means[units.bundle[piece["first"]] :][: len(piece["sums"])] += piece["sums"]
        means /= np.bincount(units.bundle)[:, None]
        evidence, deals = (
            Evidence(means, battery.probes),
            deals_of(in_q, self._significance, self._resplits, generator),
        )
        p_values, of_deals = evidence.test(deals)
        can_fire = least_p_value(in_q) <= self._significance
        # A deal has a size where the test fires on it, so that the noise is that of the very same answer.
        numbers = np.append(0, np.resize(np.arange(1, len(deals)), self._resplits))
        sized = np.unique(numbers[(of_deals[numbers] <= self._significance) | (not can_fire)])
        sizes = np.zeros(len(deals))
        if len(sized):
            forced = len(in_q) < _FEW_BUNDLES or not can_fire
            sizes[sized] = size.estimates(battery, evidence, units, deals[sized], generator, forced=forced)
        causes = Causes(self._logs, battery, evidence, units, generator).listed(p_values, self._significance)
        return {
            "p_value": float(p_values.min()),
            "can_fire": can_fire,
            "causes": [cause.model_dump() for cause in causes],
            "sizes": sizes[numbers],
        }

    def _bounded(self, state: State) -> State:
        view = self._view(state["seed"], state["view"])
        order = size.random_order(view.units.bundle_in_q, _generator(state, _ORDERING))
        generator = _generator(state, _BOUNDING + state["step"])
        return {
            "view": state["view"],
            "gaps": size.counted_gaps(self._logs, view, order, state["step"], generator),
        }

    def _findings(self, summary: State) -> Findings:
        tests, seed = summary["tests"], summary["seed"]
        risk = (1 - self._options.confidence) / len(tests)
        sizes = []
        for number, test in enumerate(tests):
            gaps = np.concatenate([[], *(each["gaps"] for each in summary["bounds"] if each["view"] == number)])
            sizes.append(size.sized(self._view(seed, number), float(test["sizes"][0]), gaps, 1 - risk))
        found = Found(lower=max(each.lower for _, each in sizes), upper=max(each.upper for _, each in sizes))
        quick = {self._logs.variables[column].name for column in self.dealing.views[-1].columns}
        causes = _merged([[Cause.model_validate(each) for each in test["causes"]] for test in tests], quick)
        p_value, can_fire = min(len(tests) * min(test["p_value"] for test in tests), 1.0), tests[0]["can_fire"]
        if self.dealing.is_one_draw_each:
            causes, can_fire = [cause for cause in causes if self._is_gross(cause.variables[0])], False
            p_value, found = min((cause.p_value for cause in causes), default=1.0), Found(lower=0.0, upper=2.0)
        change: Change = "changed" if causes else "unchanged" if can_fire else "undecided"
        return Findings(
            change=change,
            p_value=p_value,
            l1=max(estimate for estimate, _ in sizes),
            found=found if can_fire else Found(lower=found.lower, upper=2.0),
            causes=causes,
            left_out=self._logs.left_out,
            resplit_by=self.dealing.kind,
            block_length=self.dealing.block_length,
            units=self.dealing.counts,
            resplits=np.max([test["sizes"][1:] for test in tests], axis=0).tolist(),
            seed=seed,
            warnings=[
                *self._logs.warnings,
                *self._logs.label_warnings(),
                *self.dealing.warnings,
                *self._limits(change),
            ],
        )

    def _is_gross(self, name: str) -> bool:
        """Whether the tables lie further apart in a number than it moves within both."""
        column = [variable.name for variable in self._logs.variables].index(name)
        low, high = sorted(
            (side[np.isfinite(side)] / 4 for side in self._logs.sides(column)),
            key=lambda side: side.min(initial=math.inf),
        )
        return bool(len(high) and high.min() - low.max() > np.ptp(low) + np.ptp(high) > 0)

    def _limits(self, change: Change) -> list[str]:
        warnings = []
        if change == "undecided":
            (left, right), things = self.dealing.counts, self.dealing.kind.replace("groups", "episodes")
            (left, right), things = (
                ((1, 1), "episodes") if self.dealing.is_one_draw_each else ((left, right), things)
            )
            warnings.append(
                f"With {left:,} and {right:,} {things}, no change could reach a p-value of "
                f"{self._options.significance:g}. At 0.05, each table needs at least four."
            )
        if not self.uses_all_rows:
            warnings.append(f"To keep the time limit, about {self._most_rows:,.0f} rows of each table were used.")
        return warnings


def _generator(state: State, purpose: int) -> np.random.Generator:
    return np.random.default_rng([state["seed"], state["view"], purpose])


def _merged(views: list[list[Cause]], quick: set[str]) -> list[Cause]:
    """Each view's p-values pay for the other. If the `quick` columns' own view has fired, it speaks for them."""
    whole, *others = views
    causes = [cause for each in others for cause in each]
    causes += [cause for cause in whole if not causes or cause.variables[0] not in quick]
    ranked = sorted(causes, key=lambda cause: cause.p_value)
    return [cause.model_copy(update={"p_value": len(views) * cause.p_value}) for cause in ranked]
