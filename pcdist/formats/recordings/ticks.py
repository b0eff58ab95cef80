"""Makes a table of topics that each come at their own times: a row for each tick of one clock."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from pcdist.circuit.circuit import Integers
from pcdist.errors import InvalidTable
from pcdist.formats.recordings.columns import RecordedColumns
from pcdist.formats.recordings.recording import Recording, Topic
from pcdist.formats.recordings.rhythm import SECOND, latest_messages, rates_at, usual_rate
from pcdist.formats.recordings.signals import Signal, signals
from pcdist.table.table import NO_VALUES, RATE, TopicSummary, listed
from pcdist.table.topics import unmatched_warnings

_START_UP, _START_UP_SHARE = 2 * SECOND, 0.05
"""A recorder finds the topics one by one. Rows begin when it has found those that come within both of these."""
_LEAP, _LEAP_INTERVALS = 600 * SECOND, 100
"""A silence of all topics that is longer than both of these is a clock being set."""


@np.errstate(all="ignore")
def tick_columns(parts: Sequence[Recording], rate: float | None) -> RecordedColumns:
    """`parts` are the files of one recording."""
    found, limits = RecordedColumns(), parts[0].limits
    topics = _topics(parts, found)
    receipts = {name: _receipts(own) for name, own in topics.items()}
    clock = _TickClock(np.sort(np.concatenate(list(receipts.values())), kind="stable"))
    receipts = {name: clock.since_start(times) for name, times in receipts.items()}
    found.warnings += [*clock.warnings, *_losses(parts, clock), *_problems(topics, receipts)]
    read = {name: list(signals(name, own, found.left_out)) for name, own in topics.items()}
    usual = {name: usual_rate(times, clock.end) for name, times in receipts.items()}
    mean = sum(map(len, receipts.values())) * SECOND / max(clock.end, 1)
    found.rate = rate = rate or _default_rate([each for each in usual.values() if each], mean)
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
        found.add(name + RATE, rates_at(times, usual[name], ticks, clock.end))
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
    found.warnings += unmatched_warnings(parts[0].choices.topics, {*topics, *unpicked})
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


class _TickClock:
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


def _losses(parts: Sequence[Recording], clock: _TickClock) -> Iterator[str]:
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


def _default_rate(rates: list[float], mean: float) -> float:
    """Rounded, so that the runs of one robot mostly get the same. No burst may set the pace for hours."""
    return float(f"{min(float(np.median(rates)), 10 * mean) if rates else mean:.2g}")


def _start(firsts: list[Integers], receipts: dict[str, Integers], end: int) -> int:
    times = np.concatenate([*firsts, *(times[:1] for times in receipts.values())])
    return int(times[times <= min(_START_UP, _START_UP_SHARE * end)].max())


def _add_held(found: RecordedColumns, topic: str, read: list[Signal], ticks: Integers, clock: _TickClock) -> None:
    """Each tick gets the latest value, unless that is overdue."""
    known = np.empty(0, np.int64)
    for name, received, values, labels in read:
        if not np.array_equal(received, known):
            known = received
            latest, missing = latest_messages(clock.since_start(received), ticks)
        held = values[latest]
        # A message's own field of that name gives way to the topic's rate.
        name = f"{name}_field" if name == topic + RATE else name
        if (missing | ~np.isfinite(held)).all():
            found.left_out[name] = NO_VALUES
        else:
            found.add(name, held, missing, labels)
