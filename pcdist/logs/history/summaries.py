"""One number for each run and column: a level, or what the healthy runs leave unexplained of its windows."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pcdist.circuit.circuit import Floats, Integers
from pcdist.logs.history.calibration import Others, typical, z_scores
from pcdist.logs.history.runs import Runs
from pcdist.logs.scores import relations
from pcdist.logs.scores.windows import BURST_ROWS, linear_residuals, nearest_residuals, window_means

CLEAR = 3.5
"""A summary that is this many deviations off is worth a sentence."""
WINDOWS = 40
"""A usual run is this many windows long."""
_SHORT = 0.25
"""A run is short below this share of the usual length."""
_MOMENTS = 80
_TIME_WEIGHT = 2
"""In finding like moments, a whole run's distance in time counts as this many deviations in each column."""
_LEAST_DEVIATION, _LEAST_LOG_DEVIATION, _LEAST_SHIFT_DEVIATION = 0.05, 0.1, 0.02
"""Between runs. A few runs can agree more closely than that only by chance."""
_LEAST_LENGTH_DEVIATIONS = np.array([0.5, 0.25, 0.5])


class Summary(NamedTuple):
    """Its arrays are runs by columns."""

    name: str
    values: Floats
    """In the columns' units."""
    z: Floats


class Summaries:
    def __init__(self, runs: Runs) -> None:
        self._runs, self._count, self._columns = runs, len(runs.digests), len(runs.variables)
        self._steps = [
            runs.deviations[run] * runs.columns_of(run, each.course.roughness)
            for run, each in enumerate(runs.digests)
        ]
        self._mean_steps = np.array([_mean(each) for each in self._steps])
        self._least_step = 0.1 * typical(self._mean_steps[:-1]) + 0.002 * runs.scales
        """Added before a logarithm, since a column may stand still."""
        rows = np.array([[each.rows] for each in runs.digests])
        self.window_rows = max(float(np.median(rows[:-1])) / WINDOWS, 2)
        self._weights = np.sqrt(rows / _SHORT / np.median(rows[:-1])).clip(0, 1)
        """On the z-scores of what lasts, since a short run's summaries are further off by chance."""
        parts, times = zip(*map(self._windows, range(self._count)), strict=True)
        self._ends = np.cumsum([len(part) for part in parts])
        self._run, self._time = np.repeat(range(self._count), [len(part) for part in parts]), np.concatenate(times)
        windows = np.concatenate(parts)
        self._is_empty, self._origins = np.isnan(windows), typical(windows)
        windows = np.nan_to_num(windows - self._origins)
        # Both what a column does within a run and how it differs between runs are usual for it.
        within = typical(self._by_run(windows, np.std)[:-1])
        between = 1.5 * typical(abs(self._by_run(windows, np.mean)[:-1]))
        self._units = np.hypot(within, between) + _LEAST_DEVIATION
        self.windows = windows / self._units
        """Of all runs: the columns' levels, and then the logarithms of their roughness."""

    @cached_property
    def plain(self) -> list[Summary]:
        """Those that need no model, and so give the plainest words."""
        runs, least = self._runs, 0.02 * self._runs.scales
        levels = (runs.means - runs.centres) / runs.scales
        # A sine of the angular frequency ω takes steps of (4√2 / π) sin(ω / 2) of its deviation.
        steps = (self._mean_steps + self._least_step / 10) / (runs.deviations + least)
        pace = np.arcsin((steps * np.pi / 32**0.5).clip(0, 1))
        summaries = [
            Summary("level", runs.means, z_scores(levels, _LEAST_DEVIATION, cautious=True)),
            _logarithmic("deviation", runs.deviations, least),
            _logarithmic("step", self._mean_steps, self._least_step),
            Summary("pace", pace, z_scores(np.log(pace + 1e-3), _LEAST_DEVIATION, cautious=True)),
        ]
        return [each._replace(z=self._weights * each.z) for each in summaries]

    @cached_property
    def offsets(self) -> list[Summary]:
        """What holds through most of a run."""
        (level, roughness), (linear_level, linear_roughness) = self._nearest, self._linear_fit
        return [
            self._offset("like moments", level, _LEAST_DEVIATION),
            self._roughness("roughness in like moments", roughness),
            self._roughness("roughness beside other columns", linear_roughness),
            self._size("straying", level, lambda part, axis: abs(part).mean(axis=axis)),
            self._size("misfit", linear_level, _root_mean_square),
        ]

    @cached_property
    def bursts(self) -> list[Summary]:
        """One for each of `BURST_ROWS`."""
        runs = self._runs
        sizes = runs.stacked(lambda each: each.course.bursts) * runs.deviations[:, None]
        return [
            _logarithmic(f"burst of {rows}", own, 0.1 * (typical(own[:-1]) + runs.scales / rows**0.5))
            for rows, own in zip(BURST_ROWS, sizes.swapaxes(0, 1), strict=True)
        ]

    @cached_property
    def shift(self) -> Summary:
        """The usual offset from the healthy runs at the same point. Where runs repeat a task, it is precise."""
        # One yardstick serves all runs, since only the differences between their offsets count.
        return self._offset("same point", self._off_course(-1), _LEAST_SHIFT_DEVIATION)

    @cached_property
    def stretch(self) -> Summary:
        """The furthest that a window strays from that offset."""
        levels = self._off_course(self._run)
        furthest = self._by_run(levels, lambda part, axis: abs(part - np.median(part, axis)).max(axis))
        least = 0.5 * self._usual_size(levels)
        return _logarithmic("stretch", furthest * self._level_units, least * self._level_units)

    @cached_property
    def gaps(self) -> Summary:
        """The longest, in rows. Those of much less than a window hardly count."""
        rows = self._runs.stacked(lambda each: each.course.longest_gaps)
        return _logarithmic("gap", rows, max(self.window_rows / 4, 8))

    @cached_property
    def holds(self) -> Summary:
        """The most rows in which a value stays the same. Those of less than a window hardly count."""
        rows = self._runs.stacked(lambda each: each.course.longest_holds)
        return _logarithmic("hold", rows, max(self.window_rows, 8))

    @property
    def events(self) -> list[Summary]:
        """Those that speak of a part of the run, and only when they are large."""
        return [self.stretch, self.gaps, self.holds, *self.bursts]

    def usual_course(self, column: int, rows: int) -> Floats:
        """What healthy runs have at each of so many rows, in the column's units."""
        standard = self._usual_courses[-1, :, column] * self._units[column] + self._origins[column]
        levels = self._runs.centres[column] + standard * self._runs.scales[column]
        return np.interp(np.arange(0.5, rows) / rows, np.linspace(0, 1, _MOMENTS), levels)

    def _windows(self, run: int) -> tuple[Floats, Floats]:
        runs, blocks = self._runs, len(self._steps[run])
        width = max(round(self.window_rows * blocks / runs.digests[run].rows), blocks // (2 * WINDOWS), 1)
        means, times = window_means(
            np.hstack([runs.levels(run) - runs.centres, self._steps[run]]), min(width, blocks)
        )
        levels, steps = np.hsplit(means, 2)
        return np.hstack([levels / runs.scales, np.log((steps.clip(0) + self._least_step) / runs.scales)]), times

    @cached_property
    def _level_units(self) -> Floats:
        return self._units[: self._columns] * self._runs.scales

    @cached_property
    def _usual_courses(self) -> Floats:
        """Runs by moments by columns: the median level of the other healthy runs at each share of their length."""
        moments = np.linspace(0, 1, _MOMENTS)
        levels = np.where(self._is_empty, np.nan, self.windows)[:, : self._columns]
        parts = zip(*(np.split(each, self._ends[:-1]) for each in (levels, self._time)), strict=True)
        courses = np.array([part[abs(times[:, None] - moments).argmin(axis=0)] for part, times in parts])
        return np.nan_to_num(Others.of(courses).median)

    def _off_course(self, of_run: Integers | int) -> Floats:
        """Each window's levels, less the usual course that goes with this run."""
        moment = np.rint(self._time * (_MOMENTS - 1)).astype(int)
        return self.windows[:, : self._columns] - self._usual_courses[of_run, moment]

    @cached_property
    def _panels(self) -> list[list[int]]:
        """Levels and roughness of the numbers that are looked at together."""
        numbers = np.flatnonzero(self._runs.is_number)
        panels = (
            relations.panels(self.windows[:, numbers].T.clip(-6, 6).astype(np.float32)) if len(numbers) else []
        )
        return [[*numbers[panel], *numbers[panel] + self._columns] for panel in panels]

    @cached_property
    def _nearest(self) -> list[Floats]:
        residuals = np.zeros_like(self.windows)
        for panel in self._panels:
            windows = self.windows[:, panel]
            places = np.column_stack([np.arcsinh(windows), _TIME_WEIGHT * (len(panel) / 2) ** 0.5 * self._time])
            residuals[:, panel] = nearest_residuals(windows, places, self._run)
        return np.hsplit(residuals, 2)

    @cached_property
    def _linear_fit(self) -> list[Floats]:
        residuals = np.zeros_like(self.windows)
        for panel in self._panels:
            residuals[:, panel] = linear_residuals(self.windows[:, panel], self._run)
        return np.hsplit(residuals, 2)

    def _by_run(self, windows: Floats, statistic: Callable[..., Floats]) -> Floats:
        """A run has none for a column that it lacks. An empty window stands at the median of its run."""
        is_empty, found = self._is_empty[:, : windows.shape[1]], []
        for part, gaps in zip(
            np.split(windows, self._ends[:-1]), np.split(is_empty, self._ends[:-1]), strict=True
        ):
            if (gaps.any(axis=0) & ~gaps.all(axis=0)).any():
                part = np.where(gaps, typical(np.where(gaps, np.nan, part)), part)
            found.append(np.where(gaps.all(axis=0), np.nan, statistic(part, axis=0)))
        return np.array(found)

    def _usual_size(self, residuals: Floats) -> Floats:
        return typical(self._by_run(residuals, _root_mean_square)[:-1]) + 0.03

    def _offset(self, name: str, residuals: Floats, least_deviation: float) -> Summary:
        """A column that rests on one value may as well rest on the next that its sensor can give."""
        medians, size = self._by_run(residuals, np.median), self._usual_size(residuals)
        rounding = self._runs.resolutions / 2 / self._level_units / size
        z = z_scores(medians / size, np.hypot(least_deviation, rounding))
        return Summary(name, medians * self._level_units, self._weights * z)

    def _roughness(self, name: str, residuals: Floats) -> Summary:
        medians = self._by_run(residuals, np.median)
        z = z_scores(medians / self._usual_size(residuals), _LEAST_DEVIATION)
        return Summary(name, medians * self._units[self._columns :], self._weights * z)

    def _size(self, name: str, residuals: Floats, statistic: Callable[..., Floats]) -> Summary:
        sizes = self._by_run(residuals, statistic)
        logarithms = np.log(sizes + 0.2 * self._usual_size(residuals))
        return Summary(name, sizes * self._level_units, self._weights * z_scores(logarithms, _LEAST_DEVIATION))


def _logarithmic(name: str, values: Floats, least: Floats | float) -> Summary:
    return Summary(name, values, z_scores(np.log(values + least), _LEAST_LOG_DEVIATION, cautious=True))


def lengths(runs: Runs) -> Summary:
    """Of each run: its rows, its duration and its episodes. Users record longer or shorter, so much is usual."""
    values = np.array(
        [(each.rows, (each.clock and each.clock.duration) or np.nan, each.episode_count) for each in runs.digests]
    )
    return Summary("length", values, z_scores(np.log(values), _LEAST_LENGTH_DEVIATIONS))


def _mean(blocks: Floats) -> Floats:
    counts = (~np.isnan(blocks)).sum(axis=0)
    return np.nansum(blocks, axis=0) / np.where(counts, counts, np.nan)


def _root_mean_square(values: Floats, axis: int) -> Floats:
    return np.sqrt((values**2).mean(axis=axis))
