"""Files to try pcdist on: `pcdist.load(pcdist.examples.path("robot_before.json"))`.

The `robot` files describe a simulated robot's grasps. The two circuits are joint probability trees, a fine and a
coarse one. The two tables hold 1,000 grasps each; in `robot_after.csv`, three in four from the top were left out.

The `arm` files are two nights of a simulated seven-joint arm, in metres and radians. On the second, the tool is
2 cm further along x than the joints imply, which no single column shows.

The folder `healthy_nights` has eleven nights of a simulated picking arm, no two alike. On the twelfth,
`bad_night.csv`, a cable snags, and the elbow draws 0.8 A more from 02:06:10 to 02:07:30.
"""

from pathlib import Path

from pcdist.errors import InvalidInput

HEALTHY_NIGHTS = tuple(f"healthy_nights/2026-03-{day:02}.csv" for day in range(1, 12))
NAMES = (
    "robot_before.json",
    "robot_after.json",
    "robot_before.csv",
    "robot_after.csv",
    "arm_before.csv",
    "arm_after.csv",
    "bad_night.csv",
    *HEALTHY_NIGHTS,
)


def path(name: str) -> Path:
    """Where the example of this name, one of `NAMES` or the folder `healthy_nights`, is installed."""
    if name not in (*NAMES, "healthy_nights"):
        raise InvalidInput(f"There is no example {name!r}. There are: {', '.join(NAMES)}.")
    return Path(__file__).parent / name
