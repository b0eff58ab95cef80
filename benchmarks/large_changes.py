"""Pairs of logs that differ by an L1 of 1 or more, in many ways and in tables of many shapes.

A kind of change makes a few columns, `before` or `after`. They are hidden among columns that do not change.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.signal import lfilter

from benchmarks.robot_logs import Log, Pair

Column = NDArray[Any]


class Draw(NamedTuple):
    """What a kind of change is made from."""

    random: np.random.Generator
    fixed: np.random.Generator
    """It gives both logs the same numbers."""
    rows: int
    columns: int
    """The most that it may make."""
    after: bool

    def normal(self, columns: int | None = None) -> Column:
        return self.random.normal(size=self.rows if columns is None else (columns, self.rows))

    def whole(self, end: int) -> Column:
        return self.random.integers(end, size=self.rows)

    def coins(self, chance: float) -> Column:
        return self.random.random(self.rows) < chance

    @property
    def sign(self) -> int:
        return -1 if self.after else 1


KINDS: dict[str, Callable[[Draw], list[Column]]] = {}


def kind(make: Callable[[Draw], list[Column]]) -> Callable[[Draw], list[Column]]:
    KINDS[make.__name__] = make
    return make


def _labels(numbers: Column) -> Column:
    return np.char.add("item ", numbers.astype(str))


@kind
def shift(draw: Draw) -> list[Column]:
    return [draw.normal() + 1.4 * draw.after]


@kind
def spread(draw: Draw) -> list[Column]:
    return [draw.normal() * (3.3 if draw.after else 1)]


@kind
def stuck_half_the_time(draw: Draw) -> list[Column]:
    return [np.where(draw.coins(0.55 * draw.after), 0.123, draw.normal())]


@kind
def coarser_steps(draw: Draw) -> list[Column]:
    values = draw.normal()
    return [values.round(draw.fixed.integers(1, 3)) if draw.after else values]


@kind
def comb(draw: Draw) -> list[Column]:
    return [draw.whole(int(draw.fixed.integers(8, 60))) + (draw.random.random(draw.rows) + draw.after) / 2]


@kind
def even_and_odd(draw: Draw) -> list[Column]:
    return [2 * draw.whole(int(10 ** draw.fixed.uniform(1, 7))) + draw.after]


@kind
def new_labels(draw: Draw) -> list[Column]:
    half = int(10 ** draw.fixed.uniform(0.5, 2.6))
    return [_labels(draw.fixed.permutation(3 * half)[draw.whole(2 * half) + half * draw.after])]


@kind
def other_shares_of_labels(draw: Draw) -> list[Column]:
    half = int(10 ** draw.fixed.uniform(0, 2.3))
    return [_labels(2 * draw.whole(half) + draw.coins(0.8 if draw.after else 0.2))]


@kind
def messages(draw: Draw) -> list[Column]:
    words = np.where(draw.coins(0.8 if draw.after else 0.2), "grasp failed after ", "grasp done after ")
    return [np.char.add(words, draw.random.random(draw.rows).round(7).astype(str))]


@kind
def reading_named_like_a_clock(draw: Draw) -> list[Column]:
    return [draw.normal() + 5 + 45 * draw.after]


@kind
def dead_sensor(draw: Draw) -> list[Column]:
    return [np.where(draw.coins(0.6 if draw.after else 0.05), np.nan, draw.normal())]


@kind
def gaps_that_go_together(draw: Draw) -> list[Column]:
    lost = draw.coins(0.5)
    return [np.where(lost, np.nan, draw.normal()), np.where(lost ^ draw.after, np.nan, draw.normal())]


@kind
def gaps_that_follow_a_value(draw: Draw) -> list[Column]:
    values = draw.normal()
    return [values, np.where(draw.sign * values > 0.4, np.nan, draw.normal())]


@kind
def reversed_sensor(draw: Draw) -> list[Column]:
    values = draw.normal()
    return [values, draw.sign * 0.8 * values + 0.6 * draw.normal()]


@kind
def lost_tie(draw: Draw) -> list[Column]:
    values, other = draw.normal(2)
    return [values, (other if draw.after else values) ** 2 + 0.1 * draw.normal()]


@kind
def offset_in_a_tie(draw: Draw) -> list[Column]:
    values = draw.normal(min(draw.columns - 1, int(draw.fixed.integers(1, 6))))
    return [*values, values.sum(axis=0) + 0.02 * draw.normal() + 0.04 * draw.after]


@kind
def lost_sum(draw: Draw) -> list[Column]:
    values = draw.normal(min(draw.columns, int(draw.fixed.integers(2, 30))))
    tied = (values - values.mean(axis=0)) / np.sqrt(1 - 1 / len(values))
    return list(values if draw.after else tied + 0.01 * draw.normal(len(values)))


@kind
def swapped_cables(draw: Draw) -> list[Column]:
    values = draw.normal(min(draw.columns // 2, 2))
    followers = -values if len(values) == 1 else values[::-1]
    return [*values, *((followers if draw.after else values) + 0.3 * draw.normal(len(values)))]


@kind
def checkerboard(draw: Draw) -> list[Column]:
    half = int(draw.fixed.integers(1, 5))
    across = draw.whole(2 * half)
    cells = np.array([across, 2 * draw.whole(half) + (across + draw.after) % 2])
    return list(cells + draw.random.random(cells.shape))


@kind
def parity_of_three(draw: Draw) -> list[Column]:
    values = draw.normal(min(draw.columns, 3))
    values[0] = abs(values[0]) * np.sign(values[1:]).prod(axis=0) * draw.sign
    return list(values)


@kind
def ring(draw: Draw) -> list[Column]:
    angle = draw.random.uniform(0, 2 * np.pi, (2, draw.rows))
    return [np.cos(angle[0]) + 0.03 * draw.normal(), np.sin(angle[int(draw.after)]) + 0.03 * draw.normal()]


@kind
def labels_paired_anew(draw: Draw) -> list[Column]:
    count = int(10 ** draw.fixed.uniform(0.4, 1.8))
    first = draw.whole(count)
    return [_labels(first), _labels(draw.fixed.permutation(count)[(first + draw.after) % count])]


@kind
def each_label_at_another_place(draw: Draw) -> list[Column]:
    count = int(10 ** draw.fixed.uniform(0.4, 1.7))
    label = draw.whole(count)
    return [_labels(label), draw.fixed.permutation(count)[(label + draw.after) % count] + 0.2 * draw.normal()]


@kind
def all_columns_shift(draw: Draw) -> list[Column]:
    signs = draw.fixed.choice([-1, 1], (draw.columns, 1))
    return list(draw.normal(draw.columns) + draw.after * signs * 1.45 / np.sqrt(draw.columns))


@kind
def all_columns_spread(draw: Draw) -> list[Column]:
    return list(draw.normal(draw.columns) * np.exp(draw.after * 1.15 / np.sqrt(draw.columns)))


@kind
def common_noise(draw: Draw) -> list[Column]:
    loadings = draw.fixed.choice([-1, 1], (draw.columns, 1)) * 3.3 / np.sqrt(draw.columns)
    return list(draw.normal(draw.columns) + draw.after * loadings * draw.normal())


@kind
def step(draw: Draw) -> list[Column]:
    return [draw.normal() + 8 * draw.after * (np.arange(draw.rows) > 0.45 * draw.rows)]


@kind
def faster_shaking(draw: Draw) -> list[Column]:
    pace = draw.fixed.uniform(0.6, 1.4) * (2 if draw.after else 1)
    return [np.sin(pace * np.arange(draw.rows)) + 0.1 * draw.normal()]


@kind
def lost_smoothness(draw: Draw) -> list[Column]:
    memory = 0.0 if draw.after else -0.97
    return [lfilter([np.sqrt(1 - memory**2)], [1, -memory], draw.normal())]


OF_EPISODES = ("longer_episodes", "slower_clock", "fewer_successes")
_OF_ORDER = ("faster_shaking", "lost_smoothness")
NAMES = (*KINDS, *OF_EPISODES)


def large_change(seed: int, *, changed: bool = True, widest: int = 500) -> tuple[str, Pair]:
    """The kinds take turns by seed. Without `changed`, both logs come from the first source."""
    name, shape = NAMES[seed % len(NAMES)], np.random.default_rng([seed, 0])
    # Half of the tables have more than about 14 columns, and one in five more than 100.
    columns = int(2 * ((widest + 1) / 2) ** (shape.random() ** 1.5))
    episodes = int(shape.integers(110, 160)) if name in OF_EPISODES or shape.random() < 0.25 else 0
    has_clock = name in (*_OF_ORDER, "slower_clock") or shape.random() < 0.4
    length, rows = int(shape.integers(6, 12)), int(shape.integers(700, 3000 if columns < 100 else 1200))
    group = str(shape.choice(["episode", "task_id", "Zyklus"]))

    def log(side: int) -> Log:
        random, after = np.random.default_rng([seed, 1, side]), changed and side == 1
        lengths = random.integers(length - 2, length + 3, episodes) if episodes else np.array([rows])
        lengths += 4 * (after and name == "longer_episodes")
        episode, ends = np.repeat(np.arange(len(lengths)), lengths), np.cumsum(lengths)
        draw = Draw(random, np.random.default_rng([seed, 2]), len(episode), columns, after)
        reward = np.zeros(draw.rows, int)
        reward[ends - 1] = random.random(len(ends)) < (0.3 if after and name == "fewer_successes" else 0.9)
        own = KINDS[name](draw) if name in KINDS else [reward]
        fixed = np.random.default_rng([seed, 3])
        values = own + _unchanged(draw._replace(fixed=fixed), columns - len(own), episode)
        table = {f"c{number}": values[at] for number, at in enumerate(fixed.permutation(len(values)))}
        if name == "reading_named_like_a_clock":
            table = {"stamp_delay" if column is own[0] else key: column for key, column in table.items()}
        if episodes:
            table[group] = episode + side * episodes
        if has_clock:
            table["time"] = (
                1.7e9 + 1e5 * side + np.arange(draw.rows) / (6 if after and name == "slower_clock" else 10)
            )
        return table

    return name, (log(0), log(1))


def _unchanged(draw: Draw, count: int, episode: Column) -> list[Column]:
    """Numbers that correlate or are skewed, counts and labels, with gaps or a level for each episode."""
    shared, columns = draw.normal(3), []
    for sort in draw.fixed.choice(6, count, p=[0.4, 0.25, 0.1, 0.1, 0.08, 0.07]):
        values = draw.normal()
        if episode[-1]:
            values += 0.5 * draw.random.normal(size=episode[-1] + 1)[episode]
        if sort == 1:
            values += draw.fixed.normal(size=3) @ shared
        elif sort == 2:
            values = np.exp(values)
        elif sort == 3:
            values = np.rint(4 * values).astype(int)
        elif sort == 4:
            values = _labels(draw.whole(int(draw.fixed.integers(2, 30))))
        elif sort == 5:
            values[draw.coins(draw.fixed.uniform(0.01, 0.3))] = np.nan
        columns.append(values)
    return columns
