"""Says how one number differs from the healthy runs: in a stretch of the run, or throughout."""

from itertools import pairwise

import numpy as np

from pcdist.circuit.circuit import Floats
from pcdist.logs.causes import phrases
from pcdist.logs.causes.clocks import Clock, placed
from pcdist.logs.history import stretches
from pcdist.logs.history.digest import LARGEST
from pcdist.logs.history.result import RunCause, RunPlot
from pcdist.logs.history.runs import Runs
from pcdist.logs.history.stretches import Stretch
from pcdist.logs.history.summaries import CLEAR, Summaries, Summary
from pcdist.logs.history.wording import among_runs, spelt_range, trace
from pcdist.logs.scores.windows import BURST_ROWS, block_edges
from pcdist.table.table import Table

_PLAINNESS = {"level": 4.0, "pace": 1.6, "deviation": 2.0, "same point": 1.5, "like moments": 1.5, "step": 1.4}
"""Factors on the z-scores, so that plain words are preferred where they are nearly as true."""
_SAME_DEVIATION = 1.5
_PLOTTED_POINTS, _PLOTTED_RUNS = 160, 20
_OFFSETS = {"same point": "at the same point of healthy runs", "like moments": "in like moments of healthy runs"}
_SENTENCES = {
    "level": ("mean", "runs at {own}; healthy runs have {usual}"),
    "deviation": ("standard deviation", "varies by {own} (its standard deviation); healthy runs by {usual}"),
    "step": ("mean step", "changes by {own} from row to row; healthy runs by {usual}"),
    "straying": (
        "distance from like moments",
        "strays by {own} from what like moments show; healthy runs by {usual}",
    ),
    "misfit": ("misfit", "misses what the other columns predict by {own}; healthy runs miss by {usual}"),
    "burst of 1": ("largest spike", "has spikes of up to {own}; healthy runs of up to {usual}"),
}


class ColumnCauses:
    def __init__(self, runs: Runs, summaries: Summaries, table: Table | None, clock: Clock | None) -> None:
        """With the last run's `table`, a stretch is found to the row, and else to a block of its digest."""
        self._runs, self._summaries, self._table, self._clock = runs, summaries, table, clock

    def described(self, column: int, suspected: str | None = None) -> RunCause:
        """`suspected` names the summary to speak of, unless a stretch accounts for it."""
        event, lasting = self._telling(column, suspected)
        return (event and self._event(event, column)) or self._lasting(lasting, column)

    def shows_on_its_own(self, column: int) -> bool:
        """One column that is off upsets what is expected of all others, though they do what they always did."""
        event, lasting = self._telling(column)
        summary = event or lasting
        if any(summary is each for each in self._summaries.offsets):
            return False
        # The shift has heavier tails than the others.
        return bool(abs(summary.z[-1, column]) > CLEAR * (2 if summary is self._summaries.shift else 1))

    def _telling(self, column: int, suspected: str | None = None) -> tuple[Summary | None, Summary]:
        """The event to speak of, if there is one, and the plainest of what lasts."""
        summaries = self._summaries
        event = max(summaries.events, key=lambda each: each.z[-1, column])
        lasting = max(
            [*summaries.plain, summaries.shift, *summaries.offsets, summaries.bursts[0]],
            key=lambda each: (each.name == suspected, self._merit(each, column)),
        )
        # A stretch also moves the level and the deviation. But only what lasts moves the median of the windows,
        # and noise that lasts has its largest burst somewhere.
        level, roughness = (abs(each.z[-1, column]) for each in summaries.offsets[:2])
        is_burst = any(event is each for each in summaries.bursts)
        least = CLEAR if suspected else min(CLEAR, abs(lasting.z[-1, column]))
        is_event = event.z[-1, column] > max(least, min(level / 3, 2 * CLEAR), roughness / 2 * is_burst)
        return event if is_event else None, lasting

    def gap(self, column: int) -> RunCause | None:
        """If most of what is missing is one stretch."""
        name, values = self._runs.variables[column].name, self._values(column)
        if not (self._runs.is_number[column] and np.isnan(values).any()):
            return None
        stretch = stretches.longest(np.isnan(values))
        if stretch.last - stretch.first < np.isnan(values).sum() / 4:
            return None
        longest = np.nanmax(self._summaries.gaps.values[:-1, column], initial=0)
        usual = f"are missing it for at most {longest:,.0f} rows in a row" if longest else "always have it"
        return self._cause(column, stretch, values, f"{name} is missing; healthy runs {usual}")

    def _merit(self, summary: Summary, column: int) -> float:
        values, z = summary.values[:, column], abs(summary.z[-1, column])
        is_outside = z > 0 and not np.nanmin(values[:-1]) <= values[-1] <= np.nanmax(values[:-1])
        if summary.name == "pace" and abs(self._summaries.plain[1].z[-1, column]) > _SAME_DEVIATION:
            return 0.0  # Only a column that swings as far as ever can be said to swing faster.
        return float(
            min(z, 2 * CLEAR) * (_PLAINNESS.get(summary.name, 1) if z > CLEAR else 1) * (1 if is_outside else 0.1)
        )

    def _lasting(self, summary: Summary, column: int) -> RunCause:
        name, values = self._runs.variables[column].name, summary.values[:, column]
        if summary.name in _SENTENCES:
            title, sentence = _SENTENCES[summary.name]
            return among_runs(self._runs.names, values, [name], f"{name}: {title}", name, sentence)
        if summary.name in _OFFSETS:
            sentence = f"is {phrases.direction(values[-1])} than {_OFFSETS[summary.name]}"
            title, sentence = f"{name}: offset", sentence + "; healthy runs are off by {usual}"
            return among_runs(self._runs.names, values, [name], title, name, sentence)
        if summary.name == "pace":
            ratios, sentence = values / np.nanmedian(values[:-1]), "shakes {own} times as fast as usual"
        else:
            ratios, sentence = np.exp(values), "changes {own} times as much from row to row as in like moments"
        sentence += "; for healthy runs that factor is {usual}"
        return among_runs(self._runs.names, ratios, [name], f"{name}: {summary.name}, as a factor", name, sentence)

    def _event(self, summary: Summary, column: int) -> RunCause | None:
        summaries, values = self._summaries, self._values(column)
        if summary is summaries.gaps:
            return self.gap(column)
        if summary is summaries.holds:
            return self._hold(column, values)
        course = summaries.usual_course(column, len(values))
        if summary is summaries.stretch or summaries.stretch.z[-1, column] > CLEAR:
            summary, beside = summaries.stretch, _OFFSETS["same point"]
            stretch = stretches.straying(values, course, round(summaries.window_rows))
        elif self._table:
            width = BURST_ROWS[[each is summary for each in summaries.bursts].index(True)]
            stretch, beside = stretches.burst(values, width), "just before and after"
        else:
            return None
        inside = values[stretch.first : stretch.last + 1]
        if not stretch.shift or np.isnan(inside).all():
            return None
        level = phrases.figure(float(np.nanmean(inside)), stretch.shift)
        most = spelt_range(np.append(np.nanmax(summary.values[:-1, column]), 0))[1]
        usual = "never stray" if most == "0" else f"stray by at most {most}"
        name = self._runs.variables[column].name
        text = f"{name} is about {level}, which is {phrases.direction(stretch.shift)} than {beside}"
        return self._cause(column, stretch, values, f"{text}; healthy runs {usual}")

    def _hold(self, column: int, values: Floats) -> RunCause | None:
        if not (repeats := np.diff(values, prepend=np.nan) == 0).any() or self._table is None:
            return None
        first, last, _ = stretches.longest(repeats)
        longest = 1 + np.nanmax(self._summaries.holds.values[:-1, column], initial=0)
        usual = f"keep a value for at most {longest:,.0f} rows" if longest > 1 else "never keep a value"
        text = f"{self._runs.variables[column].name} is stuck at {values[first]:.6g}; healthy runs {usual}"
        return self._cause(column, Stretch(first - 1, last, np.nan), values, text)

    def _cause(self, column: int, stretch: Stretch, values: Floats, text: str) -> RunCause:
        is_step = stretch.lasts_to_the_end(len(values))
        rows, where = placed(
            stretch.first, len(values) - 1 if is_step else stretch.last, self._clock, is_step=is_step
        )
        plot = self._plot(column, values, np.array([rows.first, rows.last]))
        return RunCause(
            variables=[self._runs.variables[column].name], text=f"{where}, {text}", plot=plot, rows=rows
        )

    def _values(self, column: int) -> Floats:
        """Of the last run, in each row."""
        if self._table is None:
            levels = self._runs.levels(len(self._runs.digests) - 1)[:, column]
            return np.repeat(levels, np.diff(block_edges(self._runs.digests[-1].rows, len(levels))))
        values = self._table.values[:, self._table.variable_index[self._runs.variables[column].name]]
        return np.where(np.isfinite(values), values.clip(-LARGEST, LARGEST), np.nan)

    def _plot(self, column: int, values: Floats, marked: Floats) -> RunPlot:
        """The column through each run. The last shows each block's furthest value, so that no spike is lost."""
        runs, healthy = self._runs, []
        clock = self._clock if all(each.clock for each in runs.digests) else None
        for run, each in list(enumerate(runs.digests[:-1]))[-_PLOTTED_RUNS:]:
            levels = runs.levels(run)[:, column]
            step = -(-len(levels) // _PLOTTED_POINTS)
            rows = block_edges(each.rows, len(levels))[:-1:step].astype(float)
            healthy.append(
                trace(
                    runs.names[run], each.clock.since_start(rows) if clock and each.clock else rows, levels[::step]
                )
            )
        edges = block_edges(len(values), min(len(values), 2 * _PLOTTED_POINTS))
        apart = np.nan_to_num(abs(values - np.nanmedian(values)), nan=-1)
        rows = np.array([first + apart[first:end].argmax() for first, end in pairwise(edges)])
        start, end = (clock.since_start(marked) if clock else marked).tolist()
        return RunPlot(
            x_title="row"
            if clock is None
            else "seconds into the run"
            if clock.seconds
            else f"{clock.name} since the start",
            y_title=runs.variables[column].name,
            healthy=healthy,
            run=trace(runs.names[-1], clock.since_start(rows) if clock else rows.astype(float), values[rows]),
            marked=(start, end),
        )
