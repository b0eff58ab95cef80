"""Finds the columns that only count or name rows. They differ between any two logs, whatever the robot did."""

import re
from collections.abc import Sequence

import numpy as np

from pcdist.circuit.circuit import Floats
from pcdist.circuit.variables import Variable
from pcdist.table.table import Table, are_even, are_spreadsheet_dates, starts_of

_EXAMINED_ROWS = 100_000
_FEWEST_UNNAMED = 20
"""Fewer values than this can look like a counter by chance, so only their column's name can tell."""
_FEWEST_EPISODES = 8
"""Fewer stretches of one value are as often a reading's levels, unless their column is named like an episode."""
_UNEVEN_EPISODES = 1.5
"""The mean square of the episodes' lengths over their squared mean. They then deviate by 70% of their mean."""
_CLOCK = "a clock"
EPISODE_REASON = "tells the episodes apart"

_SERIAL = {"index", "idx", "id", "uid", "uuid", "guid", "key", "no", "nr", "num", "number", "name", "serial"}
_EPISODES = {"episode", "ep", "rollout", "trajectory", "traj", "demo", "demonstration"}
_RUNS = _EPISODES | {"run", "trial", "cycle", "session", "mission", "lap", "recording", "attempt", "take", "bag"}
_FILES = {"file", "filename", "path", "uuid", "guid"}
_LOGS = {"log", "job", "request", "message", "night", "batch"}
_CALENDAR = {"date", "datum", "datetime"}
_DATES = _CALENDAR | {"day", "night", "week", "epoch", "created"}
_STAMPS = {"stamp", "timestamp"}
_TIMES = _DATES | _STAMPS | {"time", "ts", "clock", "sec", "secs", "seconds", "elapsed", "uptime", "zeit"}
_ROWS = {"row", "seq", "sequence", "frame", "step", "sample"}
_COUNTS = _SERIAL | _ROWS | {"counter", "iteration"}
_TASKS = {"task", "job", "pick"}
_UNITS = {"s": 1.0, "sec": 1.0, "secs": 1.0, "seconds": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
"""In seconds."""
_READINGS = re.compile(
    r"t|temp.*|volt.*|batt.*|soc|press.*|humid.*|wear|level|pos|position|pose|angle|joint|yaw|theta|heading|alt.*"
    r"|height|depth|speed|vel.*|force|torque|current|state|action|task|label|class|mode|x|y|z"
)
"""What may rise as steadily as a clock does."""


def clock_column(table: Table) -> str | None:
    """The column that tells when each row was logged, if one does. It may start anew with each episode."""
    clocks = {name: reason for name, reason in bookkeeping(table).items() if reason.startswith(_CLOCK)}
    running = [name for name in clocks if _counts_up(_present(table, name))]
    # What rises in equal steps under no telling name is a counter if those steps are whole.
    fractional = [name for name in running if (_column(table, name) % 1 > 0).any()]
    return next(iter([name for name in running if clocks[name] == _CLOCK] or fractional), None)


def clock_values(table: Table, clock: str) -> Floats:
    """Of a column, or of the table's `times`."""
    if table.times and clock not in table.variable_index:
        return table.times[1]
    return table.values[:, table.variable_index[clock]]


def running_times(table: Table) -> str | None:
    """The name of the table's `times`, if its rows are in their order."""
    values = table.times[1][:_EXAMINED_ROWS] if table.times else np.zeros(0)
    values = values[np.isfinite(values)]
    return table.times[0] if table.times and len(values) > 2 and _counts_up(values) else None


def episode_column(*tables: Table) -> str | None:
    """A column that behaves like an episode's number in all tables: one that is named so, or else the finest."""
    subjects, whole_log = {name: _words(name) - _SERIAL for name in tables[0].variable_index}, None
    for known in (_EPISODES, _RUNS):
        for name in (name for name, subject in subjects.items() if len(subject) == 1 and subject <= known):
            columns = [_column(table, name) for table in tables]
            if not all(_has_episodes(column, in_order=known is _RUNS) for column in columns):
                continue
            if known is _EPISODES or any(len(np.unique(column)) > 1 for column in columns):
                return name
            # A run that fills its log may have episodes of its own.
            whole_log = whole_log or name
    counts = {variable.name: _numbered_episodes(variable, tables) for variable in tables[0].variables}
    return max(counts, key=counts.__getitem__) if any(counts.values()) else whole_log


def seconds_per_unit(table: Table, clock: str) -> float | None:
    """By the clock's name or its epoch, if they tell. A clock with fractions counts seconds."""
    if clock not in table.variable_index:
        return 1.0
    values = _present(table, clock)
    named = [_UNITS[word] for word in sorted(_words(clock)) if word in _UNITS]
    if named or not _is_epoch(values):
        return next(iter(named), 1.0 if (values % 1).any() else None)
    return next(unit for unit in (1, 1e-3, 1e-6, 1e-9) if values.max() * unit < 5e9)


def bookkeeping(*tables: Table) -> dict[str, str]:
    """Why each such column is left out. The tables have one schema, and it must look that way in all of them."""
    found = {}
    for variable in tables[0].variables:
        present = [values for table in tables if len(values := _present(table, variable.name)) > 2]
        reasons = [_reason(variable, values) for values in present]
        if reasons and all(reasons):
            found[variable.name] = str(reasons[0])
        elif len(present) == 2 and (reason := _reason_across(variable, *present)):
            found[variable.name] = reason
    return found


def _words(name: str) -> set[str]:
    return set(_word_list(name))


def _word_list(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+", name)]


def _column(table: Table, name: str) -> Floats:
    return np.ascontiguousarray(table.values[:_EXAMINED_ROWS, table.variable_index[name]])


def _present(table: Table, name: str) -> Floats:
    column = _column(table, name)
    return column[np.isfinite(column)]


def _numbered_episodes(variable: Variable, tables: Sequence[Table]) -> int:
    """How many episodes a column tells apart by its values, or 0. Each value fills one stretch of rows.

    Numbers count on by one. Ids that do not are new in each table, and need a name that says what they are.
    """
    words = _words(variable.name)
    if words & (_TIMES | _ROWS) or any(map(_READINGS.fullmatch, words - _TASKS)):
        return 0
    sides = []
    for table in tables:
        values = _present(table, variable.name)
        ids = values[starts_of(values)] if len(values) and not values[0] % 1 else values[:0]
        if not _FEWEST_EPISODES <= len(ids) <= len(values) / 2 or (ids % 1).any() or _is_epoch(ids):
            return 0
        sides.append(ids)
    pooled = np.concatenate(sides)
    if not variable.labels and all(np.mean(np.diff(ids) == 1) >= 0.8 and _rises_or_restarts(ids) for ids in sides):
        return len(pooled)
    is_numbered = all(re.search("[0-9]", str(label)) for label in variable.labels)
    is_named = bool(words & (_SERIAL - {"name"} | _RUNS | _TASKS))
    return len(pooled) if is_named and is_numbered and len(np.unique(pooled)) == len(pooled) else 0


def _rises_or_restarts(ids: Floats) -> bool:
    """Logs that were joined each count from the start. A mode that goes round does so far more often."""
    return int((np.diff(ids) < 0).sum()) <= len(ids) // (2 * _FEWEST_UNNAMED)


def _has_episodes(column: Floats, *, in_order: bool) -> bool:
    """A `run` that comes back to its earlier values is a switch. The rows of an `episode` may be shuffled."""
    column = np.nan_to_num(column, nan=-np.inf)
    distinct, stretches = len(np.unique(column)), 1 + int((column[1:] != column[:-1]).sum())
    if in_order:
        return distinct >= min(stretches, 5) and 2 * stretches <= len(column)
    return distinct < len(column)


def _reason(variable: Variable, values: Floats) -> str | None:
    # A t beside a subject is as often a temperature, and so is a capital T that does not tick.
    is_t = re.fullmatch(r"[tT]([\W_]*[mnuµ]?s(ec)?\W*)?", variable.name)
    words = {"time"} if is_t and (variable.name[0] == "t" or _ticks(values)) else _words(variable.name)
    reason_of_kind = _label_reason(values) if variable.labels else _number_reason(variable.name, words, values)
    return _run_reason(variable, words, values) or reason_of_kind


def _run_reason(variable: Variable, words: set[str], values: Floats) -> str | None:
    """For a column that is named after a run or a day."""
    subject = words - _SERIAL
    if len(subject) != 1 or not subject <= _RUNS | _DATES or variable.labels == (False, True):
        return None
    if values.min() == values.max() or (subject <= _DATES and _rises(values)):
        return "names the log or its day"
    counts = np.unique(values, return_counts=True)[1]
    if variable.kind == "continuous" or len(counts) < _FEWEST_UNNAMED:
        return None
    # Shuffled episodes have about equally many rows each, and a count of attempts does not.
    return "numbers the episodes" if are_even(counts, _UNEVEN_EPISODES) or _stand_together(values) else None


def _stand_together(ids: Floats) -> bool:
    """The rows of an id do. What keeps coming back is a label, however many there are."""
    return len(starts_of(ids)) < 2 * len(np.unique(ids))


def _label_reason(values: Floats) -> str | None:
    is_unique = len(values) >= _FEWEST_UNNAMED and len(np.unique(values)) > 0.9 * len(values)
    return "an id: nearly every row has a label of its own" if is_unique else None


def _number_reason(name: str, words: set[str], values: Floats) -> str | None:
    is_shuffled_clock = words & _STAMPS and words <= _TIMES | _UNITS.keys() and _is_even(values)
    # Two seconds in nanoseconds are as large a number as a date in seconds.
    is_date = words & _TIMES and _is_epoch(values * min(_UNITS.get(word, 1.0) for word in words))
    if is_shuffled_clock or is_date or _are_dates(values) or (_is_epoch(values) and _counts_up(values)):
        return _CLOCK
    if words & _CALENDAR and are_spreadsheet_dates(values):
        return "dates, as a spreadsheet numbers them"
    if any(map(_READINGS.fullmatch, words)) and not words & _TIMES:
        return None
    if words & (_TIMES | _COUNTS) and _counts_up(values):
        return _CLOCK if words & _TIMES else "a counter"
    if len(values) >= _FEWEST_UNNAMED and _ticks(values):
        return "a clock or a counter: it rises in equal steps"
    # A `frame_number` names a frame, but `number_of_points` and `frame_size` measure something.
    is_named = not _COUNTS.isdisjoint(_word_list(name)[-1:]) or "id" in words
    return "an id: every row has a number of its own" if _is_id(values, named=is_named) else None


def _reason_across(variable: Variable, p: Floats, q: Floats) -> str | None:
    """What only the two tables together give away: one goes on where the other ends, or they share no id."""
    words = _words(variable.name)
    if variable.labels:
        is_named = bool(words & _FILES) or bool(words & _SERIAL and words - _SERIAL <= _RUNS | _LOGS)
        if _stand_together(p):
            is_id = is_named or (bool(words & _SERIAL) and len(np.unique(p)) >= _FEWEST_UNNAMED)
        else:
            is_id = is_named and all(re.search(r"[0-9./\\]", str(label)) for label in variable.labels)
        return "an id: the tables share none" if is_id and not np.isin(p, q).any() else None
    first, second = (p, q) if p[0] < q[0] else (q, p)
    if first[-1] > second[0] or any(map(_READINGS.fullmatch, words)):
        return None
    steps = np.diff(np.concatenate([first, second]) / 2) * 2
    if np.isin(steps, (0, 1)).all() and min(np.ptp(p), np.ptp(q)) >= 3:
        return "a counter: it goes on where the other table ends"
    return "a clock: it rises with every row" if len(steps) >= 5 * _FEWEST_UNNAMED and (steps > 0).all() else None


def _steps(values: Floats) -> Floats:
    """Those that are not zero, with the commoner direction as positive: a log may have its newest row first."""
    steps = np.diff(values / 2)
    steps = steps[steps != 0]
    return steps if 2 * np.count_nonzero(steps > 0) >= len(steps) else -steps


def _rises(values: Floats) -> bool:
    return bool((_steps(values) > 0).all())


def _counts_up(values: Floats) -> bool:
    """It may start anew with each episode, and some rows may be out of order."""
    steps = _steps(values)
    allowed_back = len(steps) / 4 if len(steps) >= 40 else len(steps) // 10
    return len(steps) >= min(len(values) - 1, 5) and int((steps < 0).sum()) <= allowed_back


def _ticks(values: Floats) -> bool:
    """Nearly all steps are alike, and it goes back only by a leap. Noise takes small steps back."""
    steps = _steps(values)
    if len(steps) < _FEWEST_UNNAMED / 2 or not _counts_up(values):
        return False
    relative = steps / np.median(steps)
    is_even = np.mean(abs(relative - 1) < 0.3) >= 0.8
    has_small_steps_back = ((relative < 0) & (relative > -3)).any()
    return bool(is_even and not has_small_steps_back)


def _is_even(values: Floats) -> bool:
    """Whether values fill their range evenly, as the times of rows do in any order."""
    deciles = np.quantile(values / 2, np.linspace(0, 1, 11))
    return bool((abs(deciles - np.linspace(deciles[0], deciles[-1], 11)) < 0.1 * np.ptp(deciles)).all())


def _is_epoch(values: Floats) -> bool:
    """From 2001 to 2100, in seconds, milliseconds, microseconds or nanoseconds since 1970, within a few years."""
    least, most = float(values.min()), float(values.max())
    return any(1e9 <= least / unit <= most / unit <= 4.1e9 for unit in (1, 1e3, 1e6, 1e9)) and most < 1.1 * least


def _are_dates(values: Floats) -> bool:
    """Like 20240131, perhaps with hours, minutes and seconds after it."""
    for unit in (1, 1e2, 1e4, 1e6):
        if 19900101 * unit <= values.min() and values.max() < 21000000 * unit:
            month, day = values // (100 * unit) % 100, values // unit % 100
            return bool(((values % 1 == 0) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)).all())
    return False


def _is_id(values: Floats, *, named: bool) -> bool:
    """Readings in whole counts repeat, unless their range is far wider than the table is long."""
    if len(values) < _FEWEST_UNNAMED or (values % 1).any() or len(np.unique(values)) < len(values):
        return False
    return named or values.max() / 2 - values.min() / 2 < len(values) ** 2 / 40
