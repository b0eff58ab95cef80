"""Boxes as the rows of a table, each with what is known of it, and the halving of many at a time."""

import numpy as np

from pcdist.circuit.circuit import Floats
from pcdist.distance.box_space import BoxSpace
from pcdist.distance.partition.bounds import CUT, FINDINGS, MOST_SLOPES, VARIABLE, BoundsScratch, assess

NODES_PER_BATCH = 200_000
NUMBERS_PER_BATCH = 8192
"""With the depth of the cuts, this bounds the size of a depth-first stack."""


class Cutter:
    """A row is a box's findings (see `partition.bounds`), its lower ends and its upper ends."""

    def __init__(self, space: BoxSpace) -> None:
        self.space = space
        self.nodes, self.variables = len(space.joint.kind), len(space.axes)
        self.columns = FINDINGS + 2 * self.variables
        self.batch = max(1, min(NODES_PER_BATCH // self.nodes, NUMBERS_PER_BATCH // self.columns, 256))
        """How many boxes to halve at a time: a few milliseconds of work."""

    def whole(self) -> Floats:
        return self._assessed(self.space.whole[np.newaxis])

    def boxes(self, rows: Floats) -> Floats:
        """A copy of the rows' ends, indexed by row, by lower or upper, and by variable."""
        return rows[:, FINDINGS:].reshape(len(rows), 2, self.variables).copy()

    def halves(self, rows: Floats) -> Floats:
        """Rows 2i and 2i + 1 are the halves of row i, which must have a cut."""
        boxes = np.repeat(self.boxes(rows), 2, axis=0)
        left, variable = np.arange(0, len(boxes), 2), rows[:, VARIABLE].astype(np.int64)
        boxes[left, 1, variable] = boxes[left + 1, 0, variable] = rows[:, CUT]
        return self._assessed(boxes)

    def _assessed(self, boxes: Floats) -> Floats:
        findings = np.empty((len(boxes), FINDINGS))
        scratch = BoundsScratch(
            np.empty((self.nodes, 6)), np.empty((self.variables, 6)), np.empty((2, 4)), np.empty(MOST_SLOPES)
        )
        assess(self.space.joint, boxes, findings, scratch)
        return np.hstack([findings, boxes.reshape(len(boxes), 2 * self.variables)])
