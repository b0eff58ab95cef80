"""Files to try pcdist on: `pcdist.load(pcdist.examples.path("robot_before.json"))`.

The `robot` files describe a simulated robot's grasps. The two circuits are joint probability trees, a fine and a
coarse one. The two tables hold 1,000 grasps each; in `robot_after.csv`, three in four from the top were left out.

The `arm` files are two nights of a simulated seven-joint arm, in metres and radians. On the second, the tool is
2 cm further along x than the joints imply, which no single column shows.
"""

from pathlib import Path

from pcdist.errors import InvalidInput

NAMES = (
    "robot_before.json",
    "robot_after.json",
    "robot_before.csv",
    "robot_after.csv",
    "arm_before.csv",
    "arm_after.csv",
)


def path(name: str) -> Path:
    """Where the example of this name, one of `NAMES`, is installed."""
    if name not in NAMES:
        raise InvalidInput(f"There is no example {name!r}. There are: {', '.join(NAMES)}.")
    return Path(__file__).with_name(name)
