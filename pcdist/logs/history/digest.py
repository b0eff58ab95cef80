"""What a check needs of a run, in about a megabyte, made without regard to any other run."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from pcdist.circuit.circuit import Floats
from pcdist.circuit.variables import Variable
from pcdist.computation import State
from pcdist.logs.causes.clocks import Clock
from pcdist.logs.episodes import episode_of_row, episode_table
from pcdist.logs.messages import with_messages_as_labels
from pcdist.logs.scores.windows import Course
from pcdist.table.bookkeeping import bookkeeping, clock_column, episode_column, running_times, seconds_per_unit
from pcdist.table.table import Table

_SAMPLED_CELLS, _EPISODE_CELLS, _BLOCK_CELLS = 90_000, 10_000, 24_000
"""At eight bytes each, they make the megabyte."""
_MOST_SAMPLED_ROWS, _MOST_BLOCKS, _FEWEST = 6000, 320, 16
_CHUNK_CELLS = 1_000_000
LARGEST = 1e150
"""Larger values would overflow when they are squared."""


@dataclass(frozen=True)
class Digest:
    rows: int
    sample: Table
    """Random rows. Its `left_out` has the columns that are not here."""
    bookkeeping: dict[str, str]
    """The columns that look like clocks, counters or ids in this run, with the reason."""
    means: Floats
    deviations: Floats
    course: Course
    """In deviations from the mean. Like those, it has the sample's columns, with NaN for a column of labels."""
    episodes: Table | None
    """Random episodes, a row for each."""
    episode_count: int
    episode_seconds: float | None
    """In one unit of an episode's duration, if that is known."""
    clock: Clock | None

    @cached_property
    def columns(self) -> dict[str, int]:
        """Those that have values, by their names in lower case."""
        has_values = ~np.isnan(self.means) | ~np.isnan(self.sample.values).all(axis=0)
        return {name.casefold(): at for name, at in self.sample.variable_index.items() if has_values[at]}

    def without(self, names: Collection[str]) -> Self:
        """As if these columns had been dropped from the run."""
        dropped = {name: "dropped" for name in self.sample.variable_index if name in names}
        return replace(self, sample=replace(self.sample, left_out={**self.sample.left_out, **dropped}))

    def state(self) -> State:
        tables = {"sample": _table_state(self.sample), "episodes": self.episodes and _table_state(self.episodes)}
        fields = {name: getattr(self, name) for name in self.__dataclass_fields__}
        return fields | tables | {"course": self.course._asdict(), "clock": self.clock and self.clock._asdict()}

    @classmethod
    def restored(cls, state: State) -> Self:
        tables: State = {name: state[name] and _restored_table(state[name]) for name in ("sample", "episodes")}
        parts: State = {"course": Course(**state["course"]), "clock": state["clock"] and Clock(**state["clock"])}
        return cls(**state | tables | parts)


def digest(table: Table, group: str | None = None) -> Digest:
    """`group` is the column that tells episodes apart, if it is not to be found."""
    if group:
        table.column_numbers([group])  # It raises if there is no such column.
    (table,) = with_messages_as_labels([table], kept={group, *table.declared})
    generator, episode_name = np.random.default_rng(0), group or episode_column(table)
    reasons = {name: reason for name, reason in bookkeeping(table).items() if name not in table.declared}
    if episode_name:
        reasons[episode_name] = "tells the episodes apart"
    # Ids are text that can be longer than all else together.
    ids = {each.name: reasons[each.name] for each in table.variables if each.labels and each.name in reasons}
    kept = [name for name in table.variable_index if name not in ids]
    columns = max(len(kept), 1)
    sample = _sample(table, kept, min(_SAMPLED_CELLS // columns, _MOST_SAMPLED_ROWS), generator)

    clock, episodes = clock_column(table) or running_times(table), None
    episode = episode_of_row(table, episode_name, by_value=group is not None)
    if episode.any():
        whole = episode_table(table, episode, clock)
        names = [name for name in whole.variable_index if name not in reasons]
        episodes = _sample(whole, names, _EPISODE_CELLS // columns, generator)

    blocks = min(max(_BLOCK_CELLS // columns, _FEWEST), _MOST_BLOCKS, table.rows)
    means, deviations, course = _course(table, kept, blocks)
    whole_clock = Clock.of(table, clock) if clock else None
    return Digest(
        rows=table.rows,
        sample=replace(sample, left_out={**table.left_out, **ids}, warnings=table.warnings),
        bookkeeping=reasons,
        means=means,
        deviations=deviations,
        course=course,
        episodes=episodes,
        episode_count=int(episode.max()) + 1,
        episode_seconds=seconds_per_unit(table, clock) if clock else 1.0,
        clock=whole_clock and whole_clock.thinned(_MOST_BLOCKS),
    )


def _sample(table: Table, names: list[str], rows: int, generator: np.random.Generator) -> Table:
    """With only the labels that it has."""
    chosen = np.sort(generator.choice(table.rows, min(max(rows, _FEWEST), table.rows), replace=False))
    columns = np.array(table.column_numbers(names), int)
    values, variables = table.values[np.ix_(chosen, columns)], [table.variables[at] for at in columns]
    for at, variable in enumerate(variables):
        present = np.isfinite(values[:, at])
        if variable.labels and present.any():
            used, values[present, at] = np.unique(values[present, at], return_inverse=True)
            variables[at] = replace(variable, labels=tuple(map(variable.decode, used)))
    return Table(tuple(variables), values)


def _course(table: Table, names: list[str], blocks: int) -> tuple[Floats, Floats, Course]:
    """With the means and the deviations. A few columns at a time, so that a long run is not copied."""
    columns, parts = np.array(table.column_numbers(names), int), []
    for chunk in np.array_split(columns, min(1 + table.rows * len(names) // _CHUNK_CELLS, len(names) or 1)):
        values = table.values.take(chunk, axis=1)
        present = np.isfinite(values) & np.array([not table.variables[at].labels for at in chunk], bool)
        counts = np.where(present.any(axis=0), present.sum(axis=0), np.nan)
        # About a value of its own, a constant has no rounding error.
        origins = values[present.argmax(axis=0), np.arange(len(chunk))].clip(-LARGEST, LARGEST)
        centred = np.where(present, values.clip(-LARGEST, LARGEST) - origins, 0)
        shifts = centred.sum(axis=0) / counts
        centred = np.where(present, centred - shifts, 0)
        deviations = np.sqrt((centred**2).sum(axis=0) / counts)
        standard = np.where(present, centred / np.where(deviations > 0, deviations, 1), np.nan)
        parts.append((origins + shifts, deviations, *Course.of(standard.astype(np.float32), blocks)))
    means, deviations, *course = (np.concatenate(each, axis=-1) for each in zip(*parts, strict=True))
    return means, deviations, Course(*course)


def _table_state(table: Table) -> State:
    return {
        "variables": [[each.name, each.kind, list(each.labels)] for each in table.variables],
        "values": table.values,
        "left_out": dict(table.left_out),
        "warnings": list(table.warnings),
    }


def _restored_table(state: State) -> Table:
    variables = tuple(Variable(name, kind, tuple(labels)) for name, kind, labels in state["variables"])
    return Table(variables, state["values"], tuple(state["warnings"]), state["left_out"])
