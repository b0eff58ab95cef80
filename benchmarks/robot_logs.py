"""Simulated logs whose change is known. A table is a dict of columns."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.signal import lfilter

Log = dict[str, NDArray[Any]]
Pair = tuple[Log, Log]

LINKS = (0.33, 0.32, 0.38, 0.11)
TOOL_NOISE = 0.003
OBJECTS = np.array(["bowl", "cup", "box", "spoon", "plate"])
SHARES = np.array([0.3, 0.25, 0.2, 0.15, 0.1])
POSES = np.random.default_rng(7).uniform(-0.9, 0.9, (5, 7))
JOINTS = tuple(f"joint_{number}" for number in range(7))

ARM_CHANGES: dict[str, tuple[str, float | None, tuple[str, ...]]] = {
    "tool_3mm": ("x is 3 mm off what the joints imply", 0.766, ("x",)),
    "tool_2cm": ("x is 2 cm off", 1.998, ("x",)),
    "force_shift": ("a force moves by 0.15 of its deviation", 0.120, ("force_2",)),
    "force_spread": ("a force varies 15% more", 0.135, ("force_2",)),
    "coupling": ("two forces correlate by 0.2", None, ("force_0", "force_1")),
    "new_pose": ("2% of the rows are at a new pose", 0.04, JOINTS),
    "objects": ("4% of the rows go from bowl to plate", 0.08, ("object",)),
}
"""What changes, the true L1, and the columns that are to blame."""


def arm_log(rows: int, seed: int, change: str = "none", episode_rows: int = 1) -> Log:
    """30 columns of a pick-and-place arm. With `episode_rows` above 1, an episode's rows share much."""
    random = np.random.default_rng(seed)
    episode = np.arange(rows) // episode_rows
    episodes = episode[-1] + 1

    def noise(columns: int) -> NDArray[np.float64]:
        own = random.normal(size=(rows, columns))
        return own if episode_rows == 1 else 0.6 * own + 0.8 * random.normal(size=(episodes, columns))[episode]

    shares = SHARES + (np.array([-0.04, 0, 0, 0, 0.04]) if change == "objects" else 0)
    kind = random.choice(5, episodes, p=shares)[episode]
    joints = POSES[kind] + 0.12 * noise(7)
    if change == "new_pose":
        joints[(random.random(episodes) < 0.02)[episode]] += 0.7
    tool = _tool_position(joints) + TOOL_NOISE * random.normal(size=(rows, 3))
    tool[:, 0] += {"tool_3mm": 0.003, "tool_2cm": 0.02}.get(change, 0)
    force = noise(6)
    if change == "coupling":
        force[:, 1] = 0.2 * force[:, 0] + np.sqrt(0.96) * force[:, 1]
    force[:, 2] = force[:, 2] * (1.15 if change == "force_spread" else 1) + 0.15 * (change == "force_shift")
    speed = noise(7)
    blocks = {"joint": joints, "force": 4 * force, "speed": 0.2 * speed, "current": np.exp(0.3 * noise(5))}
    table: Log = {f"{name}_{at}": column for name, block in blocks.items() for at, column in enumerate(block.T)}
    table |= dict(zip("xyz", tool.T, strict=True))
    table["object"] = OBJECTS[kind]
    table["success"] = random.random(rows) < 1 / (1 + np.exp(-1.5 + speed[:, 0]))
    return table if episode_rows == 1 else table | {"episode": episode}


def arm_nights(change: str, episode_rows: int, seed: int, rows: int = 3000) -> Pair:
    return arm_log(rows, 2 * seed, "none", episode_rows), arm_log(rows, 2 * seed + 1, change, episode_rows)


def wandering_night(seed: int, change: str = "none", rows: int = 3000) -> Log:
    """As `arm_log`, but no two healthy nights have one source: zeros, currents and the pace wander."""
    table, random = arm_log(rows, seed, change), np.random.default_rng([seed, 1])
    warmth, pace = random.normal(0, 0.15), random.normal(0, 0.05)
    for name in table:
        if name.startswith("current"):
            table[name] = table[name] * np.exp(warmth + random.normal(0, 0.02))
        elif name.startswith("speed"):
            table[name] = table[name] * np.exp(pace)
        elif name in ("force_4", "force_5"):
            table[name] = table[name] + random.normal(0, 1.5)
    return table


def four_gaussians(seed: int) -> Pair:
    """One of four far-apart clusters is 1.3 times as wide (Biggs, Schrab and Gretton 2023)."""
    random, centres = np.random.default_rng(seed), np.array([[20, 20], [-20, 20], [20, -20], [-20, -20]])

    def draw(width: float) -> Log:
        cluster = random.integers(4, size=2000)
        rows = centres[cluster] + random.normal(size=(2000, 2)) * np.where(cluster == 3, width, 1)[:, None]
        return dict(zip("xy", rows.T, strict=True))

    return draw(1), draw(1.3)


def ripples(dimensions: int, height: float, seed: int, rows: int = 2000) -> Pair:
    """A uniform density against one with smooth ripples (the same paper). In two variables no marginal changes."""
    random = np.random.default_rng(seed)
    signs = random.choice([-1, 1], (2,) * dimensions)
    x = random.random((6 * rows, dimensions))
    across = 2 * (4 * x % 1) - 1
    bumps = np.exp(1 - 1 / np.maximum(1 - across**2, 1e-12)) * np.where(2 * x % 1 < 0.5, 1, -1)
    density = 1 + height * signs[tuple((2 * x).astype(int).T)] * bumps.prod(1)
    rippled = x[2 * random.random(len(x)) < density][:rows]
    return dict(zip("xy", random.random((rows, dimensions)).T, strict=False)), dict(
        zip("xy", rippled.T, strict=False)
    )


def new_label(seed: int) -> Pair:
    random, tools = np.random.default_rng(seed), ["gripper", "suction", "magnet"]
    p, q = (
        {"tool": random.choice(tools, 1000, p=shares), "x": random.normal(size=1000)}
        for shares in ([0.5, 0.5, 0], [0.475, 0.475, 0.05])
    )
    return p, q


def small_batch(seed: int) -> Pair:
    random = np.random.default_rng(seed)
    p, q = (
        {"x": random.normal(mean, 1, rows), "y": random.normal(size=rows)} for mean, rows in ((0, 5000), (0.8, 50))
    )
    return p, q


def dead_sensor(seed: int) -> Pair:
    random = np.random.default_rng(seed)
    p, q = (
        {
            "range": np.where(random.random(500) < lost, np.nan, random.normal(size=500)),
            "x": random.normal(size=500),
        }
        for lost in (0, 0.4)
    )
    return p, q


def clock(seed: int) -> Pair:
    random, rows = np.random.default_rng(seed), np.arange(1000)
    p, q = (
        {"stamp": 1.7e9 + 86400 * day + 0.1 * rows, "seq": 1000 * day + rows, "x": random.normal(size=1000)}
        for day in (0, 1)
    )
    return p, q


def encoder_ticks(seed: int) -> Pair:
    random = np.random.default_rng(seed)
    p, q = ({"ticks": random.normal(20_000, 300, 2000).round().astype(int)} for _ in "pq")
    return p, q


def planar_arm(seed: int, offset: float = 0.005, rows: int = 2000) -> Pair:
    """Two links that turn all the way round, so that no straight line ties the tool to the joints."""
    random = np.random.default_rng(seed)

    def draw(off: float) -> Log:
        shoulder, elbow = random.uniform(-np.pi, np.pi, (2, rows))
        tool = 0.4 * np.exp(1j * shoulder) + 0.3 * np.exp(1j * (shoulder + elbow))
        x, y, *others = random.normal(size=(8, rows))
        measured = {"x": tool.real + TOOL_NOISE * x, "y": tool.imag + TOOL_NOISE * y + off}
        return (
            {"shoulder": shoulder, "elbow": elbow}
            | measured
            | {f"sensor_{at}": each for at, each in enumerate(others)}
        )

    return draw(0), draw(offset)


SMALL_CASES: dict[str, tuple[Callable[[int], Pair], str, float | None]] = {
    "four_gaussians": (four_gaussians, "one of four clusters is 1.3 times as wide", None),
    "ripples_1d": (partial(ripples, 1, 0.2), "two smooth ripples in a uniform density", None),
    "ripples_2d": (partial(ripples, 2, 0.4), "ripples that no marginal shows", None),
    "new_label": (new_label, "a new label fills 5% of 1,000 rows", 0.1),
    "small_batch": (small_batch, "50 rows are 0.8 deviations off 5,000", 0.622),
    "dead_sensor": (dead_sensor, "40% of 500 cells are missing", 0.8),
    "planar_arm": (planar_arm, "a two-link arm's y is 5 mm off", 1.191),
}


def healthy(kind: str, seed: int) -> Pair:
    """Two logs of one source, with five numbers that correlate and a label that follows the first."""
    random = np.random.default_rng(seed)
    sizes = {"very unequal sizes": (4000, 40), "autocorrelated rows": (3000, 3000)}.get(kind, (600, 600))

    def draw(rows: int) -> Log:
        noise, table = random.normal(size=(5, rows + 200)), Log()
        if kind == "autocorrelated rows":
            noise = lfilter([np.sqrt(1 - 0.9**2)], [1, -0.9], noise)
        noise = noise[:, :rows] if kind != "autocorrelated rows" else noise[:, 200:]
        if kind == "episodes":
            table["episode"] = np.sort(random.integers(25, size=rows))
            noise = 0.6 * noise + 0.8 * random.normal(size=(5, 25))[:, table["episode"]]
        numbers = np.cumsum(noise, axis=0)
        if kind in ("heavy tails", "very unequal sizes"):
            numbers /= abs(random.normal(size=numbers.shape))
        if kind == "ties":
            numbers = numbers.round().clip(0)
        if kind == "constant columns":
            numbers[1:4] = [[0.0], [0.3], [1e9]]
        return (
            table
            | {f"reading_{at}": each for at, each in enumerate(numbers)}
            | {"grasp": OBJECTS[np.digitize(noise[0], [-2.5, 0, 1])]}
        )

    return draw(sizes[0]), draw(sizes[1])


HEALTHY_KINDS = (
    "independent rows",
    "episodes",
    "autocorrelated rows",
    "heavy tails",
    "ties",
    "constant columns",
    "very unequal sizes",
)


def _tool_position(joints: NDArray[np.float64]) -> NDArray[np.float64]:
    tilt = np.cumsum(joints[:, [1, 3, 5]], axis=1)
    reach = np.sin(tilt) @ LINKS[1:]
    turn = joints[:, 0] + 0.3 * joints[:, 2] + 0.1 * joints[:, 4]
    return np.column_stack([reach * np.cos(turn), reach * np.sin(turn), LINKS[0] + np.cos(tilt) @ LINKS[1:]])
