"""Makes a table of topics that each come at their own times: a row for each tick of one clock."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from pcdist.circuit.circuit import Floats, Integers
from pcdist.errors import InvalidTable
from pcdist.formats.recordings.columns import RecordedColumns
from pcdist.formats.recordings.recording import Recording, Topic
from pcdist.formats.recordings.signals import Signal, signals
from pcdist.table.table import RATE, TopicSummary, listed

SECOND = 1_000_000_000
_ENOUGH_INTERVALS = 5000
_FEWEST_REGULAR = 5
"""A topic with fewer messages is sent once or on a change, so its last value holds to the end."""
_OVERDUE_PERIODS, _LEAST_PATIENCE = 3, SECOND // 4
"""A value is missing after this many of the longer usual intervals, but not for the recorder's own hiccups."""
_WINDOW_PERIODS = 5
"""A rate is counted over one second, or over this many periods of a slow topic."""
_START_UP, _START_UP_SHARE = 2 * SECOND, 0.05
"""A recorder finds the topics one by one. Rows begin when it has found those that come within both of these."""
_LEAP, _LEAP_INTERVALS = 600 * SECOND, 100
"""A silence of all topics that is longer than both of these is a clock being set."""


def tick_columns(parts: Sequence[Recording]) -> RecordedColumns:
    """`parts` are the files of one recording."""
    found, limits = RecordedColumns(), parts[0].limits
    topics = _topics(parts, found)
    receipts = {name: _receipts(own) for name, own in topics.items()}
    clock = _Clock(np.sort(np.concatenate(list(receipts.values())), kind="stable"))
    receipts = {name: clock.since_start(times) for name, times in receipts.items()}
    found.warnings += [*clock.warnings, *_losses(parts, clock), *_problems(topics, receipts)]
    read = {name: list(signals(name, own, found.left_out)) for name, own in topics.items()}
    usual = {name: _usual_rate(times, clock.end) for name, times in receipts.items()}
    mean = sum(map(len, receipts.values())) * SECOND / max(clock.end, 1)
    rate = parts[0].choices.rate or _default_rate([each for each in usual.values() if each], mean)
    start = _start(
        [clock.since_start(each.times[:1]) for own in read.values() for each in own], receipts, clock.end
    )
    rows = int(min((clock.end - start) * rate / SECOND, 1e18) + 1e-6) + 1
    columns = 1 + len(read) + sum(map(len, read.values()))
    limits.check_shape(rows, columns, "Set a lower `rate`, or pick fewer `topics`.")
    ticks = start + np.rint(np.arange(rows) * (SECOND / rate)).astype(np.int64)
    found.add("time", ticks / SECOND)
    for name, times in receipts.items():
        found.topics.append(TopicSummary(name, topics[name][0].type, len(times), usual[name]))
        found.add(name + RATE, _rates(times, usual[name], ticks, clock.end))
        _add_held(found, name, read.pop(name), ticks, clock)
    return found


def _topics(parts: Sequence[Recording], found: RecordedColumns) -> dict[str, list[Topic]]:
    """In the order of their names. Log messages give their rates only if there is nothing else."""
    topics = defaultdict(list)
    for part in parts:
        found.warnings += part.warnings
        for name, topic in part.topics.items():
            topics[name].append(topic)
    spoken = [name for name, own in topics.items() if any(topic.times for topic in own)]
    unpicked = sorted({name for part in parts for name in part.unpicked})
    if not spoken and unpicked:
        raise InvalidTable(f"`topics` picks no topic with messages. The others are {listed(unpicked, 30)}.")
    if not spoken:
        is_cut = any(part.loss for part in parts)
        raise InvalidTable(
            "The recording is cut off before its first whole message."
            if is_cut
            else "The recording has no messages."
        )
    for pattern in parts[0].choices.topics:
        if not any(map(parts[0].choices._replace(topics=[pattern]).picks, topics)):
            found.warnings.append(f"In `topics`, {pattern!r} matches no topic.")
    logs = [name for name, own in topics.items() if own[0].is_log]
    for name in logs if set(spoken) - set(logs) else []:
        own = topics.pop(name)
        found.topics.append(TopicSummary(name, own[0].type, len(_receipts(own)), 0.0))
        found.left_out[name] = "log messages"
    return dict(sorted(topics.items()))


def _receipts(parts: list[Topic]) -> Integers:
    return np.sort(
        np.concatenate([np.empty(0, np.int64), *(times for part in parts for times in part.times)]), kind="stable"
    )


class _Clock:
    """Nanoseconds since the first message. A robot without a battery for its clock may start in 1970."""

    def __init__(self, times: Integers) -> None:
        steps = np.diff(times)
        long = np.flatnonzero(steps > _LEAP)
        usual = int(np.quantile(steps[steps > 0], 0.9, method="lower")) if len(long) else 0
        leaps = long[steps[long] // _LEAP_INTERVALS > usual]
        self._landings = times[leaps + 1]
        self._offsets = times[0] + np.append(0, (steps[leaps] - usual).cumsum())
        self.end = int(self.since_start(times[-1:])[0])
        self.warnings = [
            f"At {self.since_start(times[[at]])[0] / SECOND:,.1f} s, the clock seems to leap: nothing comes for "
            f"{steps[at] / SECOND:,.0f} s. The column `time` goes on without that."
            for at in leaps[:3]
        ]

    def since_start(self, times: Integers) -> Integers:
        return times - self._offsets[np.searchsorted(self._landings, times, "right") if len(self._landings) else 0]


def _losses(parts: Sequence[Recording], clock: _Clock) -> Iterator[str]:
    for number, part in enumerate(parts, start=1):
        if part.loss:
            file = f"File {number} of the recording" if len(parts) > 1 else "The recording"
            times = _receipts(list(part.topics.values()))
            until = (
                f", up to {clock.since_start(times[-1:])[0] / SECOND:,.1f} s"
                if number == len(parts) and len(times)
                else ""
            )
            yield (
                f"{file} is cut off, as by a loss of power: {part.loss}, and whatever came later is lost. "
                f"Its {len(times):,} whole messages were read{until}."
            )


def _problems(topics: dict[str, list[Topic]], receipts: dict[str, Integers]) -> Iterator[str]:
    for name, parts in topics.items():
        if problem := next((part.problem for part in parts if part.problem), None):
            for part in parts:
                part.signals.clear()
            yield f"Topic {name} gives only its rate: {problem}."
        elif misfits := sum(part.misfits for part in parts):
            yield (
                f"Topic {name}: {misfits:,} of its {len(receipts[name]):,} messages do not fit the definition of "
                f"{parts[0].type}, and count only towards its rate."
            )


def _some(intervals: Integers) -> Integers:
    """Enough for a quantile. They are not evenly spaced, since bursts may be."""
    if len(intervals) <= _ENOUGH_INTERVALS:
        return intervals
    return intervals[np.random.default_rng(0).integers(len(intervals), size=_ENOUGH_INTERVALS)]


def _period(times: Integers) -> float:
    """The usual time from one message to the next. Medians over stretches withstand both bursts and pauses."""
    stride = int(np.clip(len(times) // 10, 1, 100))
    usual = float(np.median(_some(times[stride:] - times[:-stride]))) / stride
    return usual or float(times[-1] - times[0]) / (len(times) - 1)


def _usual_rate(times: Integers, end: int) -> float:
    """0 for a topic that speaks only once, or a few times in one go."""
    span = times[-1] - times[0] if len(times) else 0
    return SECOND / _period(times) if span and (len(times) >= _FEWEST_REGULAR or 2 * span > end) else 0.0


def _default_rate(rates: list[float], mean: float) -> float:
    """Rounded, so that the runs of one robot mostly get the same. No burst may set the pace for hours."""
    return float(f"{min(float(np.median(rates)), 10 * mean) if rates else mean:.2g}")


def _start(firsts: list[Integers], receipts: dict[str, Integers], end: int) -> int:
    times = np.concatenate([*firsts, *(times[:1] for times in receipts.values())])
    return int(times[times <= min(_START_UP, _START_UP_SHARE * end)].max())


def _patience(times: Integers) -> float:
    """How long a value holds."""
    if len(times) < _FEWEST_REGULAR or times[0] == times[-1]:
        return np.inf
    longer = max(float(np.quantile(_some(np.diff(times)), 0.9, method="lower")), _period(times))
    return max(_OVERDUE_PERIODS * longer, _LEAST_PATIENCE)


def _rates(times: Integers, usual: float, ticks: Integers, end: int) -> Floats:
    """Messages a second around each tick, to three digits.

    The count rises evenly from one message to the next, so a steady topic has a steady rate in any window.
    """
    if not usual:
        return np.zeros(len(ticks))
    window = max(SECOND, _WINDOW_PERIODS * SECOND / usual)
    # The recording's own ends are no silence of the topic.
    margin = min(_patience(times), window)
    first = times[0] if times[0] <= ticks[0] + margin else 0
    last = times[-1] if times[-1] >= end - margin else end
    window = min(window, last - first)
    starts = np.clip(ticks - window / 2, first, last - window)
    counts = np.arange(len(times))
    rates = (np.interp(starts + window, times, counts) - np.interp(starts, times, counts)) * SECOND / window
    return rates.round(2 - int(np.floor(np.log10(usual * 1.05))))


def _add_held(found: RecordedColumns, topic: str, read: list[Signal], ticks: Integers, clock: _Clock) -> None:
    """Each tick gets the latest value, unless that is overdue."""
    known = np.empty(0, np.int64)
    for name, received, values, labels in read:
        if not np.array_equal(received, known):
            known, times = received, clock.since_start(received)
            latest = np.searchsorted(times, ticks, "right") - 1
            missing = (latest < 0) | (ticks - times[latest] > _patience(times))
        held = values[latest]
        # A message's own field of that name gives way to the topic's rate.
        name = f"{name}_field" if name == topic + RATE else name
        if (missing | ~np.isfinite(held)).all():
            found.left_out[name] = "never has a value"
        else:
            found.add(name, held, missing, labels)
