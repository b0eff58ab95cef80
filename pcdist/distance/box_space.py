"""Two aligned circuits as one graph over a space of boxes, for the methods that cut space up.

Each variable gets one real axis. Its densities keep their place on it, and each of its points (a label, an
integer or a point mass) gets a slot beyond them, over which its mass is spread evenly. Both circuits move
alike, so no distance changes, and a box is just two numbers for each variable.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pcdist.circuit.circuit import Circuit, Floats, Integers, Intervals, Points
from pcdist.circuit.gaussian import log_extents
from pcdist.circuit.multivariate import refuse_multivariate
from pcdist.circuit.spans import owners, starts
from pcdist.errors import LimitExceeded
from pcdist.runtime.kernel import inner_kernel

REACH = 9.5
"""Standard deviations beyond which a Gaussian has under 1e-19 of its mass, which is less than rounding."""
FARTHEST = 1e307
"""Beyond this, the length of an axis and its slots may overflow."""


class BothCircuits(NamedTuple):
    """The nodes of p, then those of q. Node n has the pieces `first_piece[n]:first_piece[n + 1]`, in order."""

    kind: Integers
    variable: Integers
    start: Integers
    child: Integers
    weight: Floats
    seed: Floats
    """p − q is the sum of seed × node, so this is 1 at the root of p and −1 at that of q."""
    first_piece: Integers
    lower: Floats
    upper: Floats
    mass: Floats
    location: Floats
    scale: Floats
    log_normaliser: Floats
    """The log of the share of each Gaussian that its interval keeps, and 0 for a flat piece."""


class BoxAxis(NamedTuple):
    """Densities lie from `begin` to `slots[0]`, and `points[i]` from `slots[i]` to `slots[i + 1]`."""

    begin: float
    points: Floats
    slots: Floats


@dataclass(frozen=True)
class BoxSpace:
    joint: BothCircuits
    axes: list[BoxAxis]

    @property
    def whole(self) -> Floats:
        """The lower and the upper corner of the box that holds all mass."""
        return np.array([[axis.begin for axis in self.axes], [axis.slots[-1] for axis in self.axes]])


def has_gaussians(*circuits: Circuit) -> bool:
    return any(circuit.intervals.scale.any() for circuit in circuits)


def box_space(p: Circuit, q: Circuit) -> BoxSpace:
    refuse_multivariate("A method that cuts space into boxes", p, q)

    def both(name: str) -> np.ndarray:
        return np.concatenate([p.arrays()[name], q.arrays()[name]])

    variable, values = both("graph.variable"), both("points.value")
    lower, upper, location, scale = (both(f"intervals.{name}") for name in ("lower", "upper", "location", "scale"))
    log_normaliser = np.where(scale > 0, log_extents(location, scale, lower, upper), 0.0)
    begin, end = mass_ranges(lower, upper, location, scale)
    interval_owner, point_owner = _joint_owners(p, p.intervals, q.intervals), _joint_owners(p, p.points, q.points)
    slot_lower, slot_upper, axes = np.empty(len(values)), np.empty(len(values)), []
    grouped = (groups(variable[owner], len(p.variables)) for owner in (interval_owner, point_owner))
    for described, intervals, points in zip(p.variables, *grouped, strict=True):
        if np.abs([begin[intervals], end[intervals]]).max(initial=0) > FARTHEST:
            raise LimitExceeded(f"{described.name!r} has density beyond ±{FARTHEST}. Give it a larger unit.")
        axis = _axis(begin[intervals], end[intervals], values[points])
        lower[intervals] = np.maximum(lower[intervals], axis.begin)
        upper[intervals] = np.minimum(upper[intervals], axis.slots[0])
        slot = np.searchsorted(axis.points, values[points])
        slot_lower[points], slot_upper[points] = axis.slots[slot], axis.slots[slot + 1]
        axes.append(axis)
    owner, flat = np.concatenate([interval_owner, point_owner]), np.zeros(len(values))
    order = np.argsort(owner, kind="stable")
    columns = [(lower, slot_lower), (upper, slot_upper), (both("intervals.mass"), both("points.mass"))]
    columns += [(location, flat), (scale, flat), (log_normaliser, flat)]
    seed = np.zeros(len(variable))
    seed[[p.root, -1]] = 1, -1
    joint = BothCircuits(
        both("graph.kind"),
        variable,
        np.concatenate([p.graph.start[:-1], q.graph.start + p.edges]),
        np.concatenate([p.graph.child, q.graph.child + p.nodes]),
        both("graph.weight"),
        seed,
        starts(owner, len(variable)),
        *(np.concatenate(column)[order] for column in columns),
    )
    return BoxSpace(joint, axes)


def _joint_owners(p: Circuit, p_pieces: Points | Intervals, q_pieces: Points | Intervals) -> Integers:
    return np.concatenate([owners(p_pieces.start), owners(q_pieces.start) + p.nodes])


def groups(labels: Integers, count: int) -> list[Integers]:
    """For each label from 0 to `count` − 1, where it occurs."""
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.searchsorted(labels[order], np.arange(count)))[1:]


def mass_ranges(
    lower: Floats, upper: Floats, location: Floats, scale: Floats, reach: float = REACH
) -> tuple[Floats, Floats]:
    """Finite ends for each piece. A Gaussian ends where its density is exp(−reach² / 2) of its highest."""
    radius = np.hypot(np.clip(location, lower, upper) - location, reach * scale)
    begin, end = np.nextafter(location - radius, -np.inf), np.nextafter(location + radius, np.inf)
    return np.where(scale > 0, np.maximum(lower, begin), lower), np.where(scale > 0, np.minimum(upper, end), upper)


def _axis(begins: Floats, ends: Floats, values: Floats) -> BoxAxis:
    points = np.unique(values)
    if not len(begins):
        return BoxAxis(0.0, points, np.arange(len(points) + 1.0))
    begin, end = begins.min(), ends.max()
    step = max((end - begin) / (len(points) + 1), 8 * np.spacing(abs(end)))
    return BoxAxis(begin, points, end + step * np.arange(len(points) + 1))


@inner_kernel
def piece_after(joint: BothCircuits, leaf: int, position: float) -> int:
    """The leaf's first piece that ends beyond `position`, or the end of its pieces."""
    first, last = joint.first_piece[leaf], joint.first_piece[leaf + 1]
    while first < last:
        middle = (first + last) // 2
        if joint.upper[middle] > position:
            last = middle
        else:
            first = middle + 1
    return first
