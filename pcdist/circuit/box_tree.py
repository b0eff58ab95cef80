"""A bounding interval hierarchy over closed boxes, which may overlap and may have infinite ends.

Each cut sorts boxes into two sides along one axis, and records how far each side reaches. The leaves of a
decision tree always have a cut that no box straddles, so a point follows one path through them.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcdist.circuit.circuit import Floats, Integers
from pcdist.runtime.kernel import inner_kernel, kernel

CUT = np.dtype([("axis", "u8"), ("left_end", "f8"), ("right_start", "f8"), ("left", "i8"), ("right", "i8")])
"""`left` and `right` are each another cut's index, or `~box`. A tree over n boxes has n − 1 cuts."""

Records = NDArray[Any]


class BoxTree:
    """Finds which of the boxes `lower[i] ≤ x ≤ upper[i]`, given as float64[boxes, axes], meet other boxes."""

    def __init__(self, lower: Floats, upper: Floats) -> None:
        self._lower, self._upper = _own(lower), _own(upper)
        self._cuts = np.zeros(len(lower), CUT)
        if len(lower):
            build_tree(self._lower, self._upper, np.arange(self._lower.shape[1]), self._cuts, 0)

    def meeting(self, lower: Floats, upper: Floats, most: float = math.inf) -> tuple[Integers, Integers]:
        """Every pair (given box, indexed box) that shares a point, in the order of the given boxes.

        The search ends early once it has more than `most`.
        """
        lower, upper = _own(lower), _own(upper)
        found, done = [np.zeros((0, 2), np.int64)], 0
        while done < len(lower) and len(self._cuts) and sum(map(len, found)) <= most:
            pairs = np.empty((len(self._cuts) + 16 * len(lower), 2), np.int64)
            done, count = _meet(self._cuts, self._lower, self._upper, lower, upper, done, pairs)
            found.append(pairs[:count].copy())
        given, indexed = np.concatenate(found).T.copy()
        return given, indexed


def _own(ends: Floats) -> Floats:
    """One array type for the kernels, with at least one axis."""
    return np.array(ends, np.float64, order="C") if ends.shape[1] else np.zeros((len(ends), 1))


@inner_kernel
def candidates(cuts: Records, code: int, lower: Floats, upper: Floats, row: int, found: Integers) -> int:
    """Put the boxes below `code` that no cut parts from box `row` in `found`, and return how many they are.

    Branches that are yet to be visited wait at the far end of `found`.
    """
    top, waiting = 0, len(found)
    while True:
        while code >= 0:
            cut = cuts[np.uint64(code)]
            left = not lower[row, cut["axis"]] > cut["left_end"]
            right = not upper[row, cut["axis"]] < cut["right_start"]
            if left == right:
                if not left:
                    break
                waiting -= 1
                found[waiting] = cut["right"]
            code = cut["right"] + left * (cut["left"] - cut["right"])
        if code < 0:
            found[np.uint64(top)] = ~code
            top += 1
        if waiting == len(found):
            return top
        code = found[waiting]
        waiting += 1


@kernel
def _meet(
    cuts: Records,
    lower: Floats,
    upper: Floats,
    query_lower: Floats,
    query_upper: Floats,
    row: int,
    pairs: Integers,
) -> tuple[int, int]:
    """Answer queries from `row` on while `pairs` has room. Returns the next row and the number of pairs."""
    found = np.empty(len(cuts) + 1, np.int64)
    count = 0
    while row < len(query_lower) and count + len(cuts) <= len(pairs):
        root = 0 if len(cuts) > 1 else -1
        for at in range(candidates(cuts, root, query_lower, query_upper, row, found)):
            box, meets = found[at], True
            for axis in range(lower.shape[1]):
                if lower[box, axis] > query_upper[row, axis] or upper[box, axis] < query_lower[row, axis]:
                    meets = False
                    break
            pairs[count, 0], pairs[count, 1] = row, box
            count += meets
        row += 1
    return row, count


@kernel
def build_tree(lower: Floats, upper: Floats, axes: Integers, cuts: Records, offset: int) -> None:
    """Write the tree to `cuts[offset:]`, root first. Box i is called `offset + i`, and column j `axes[j]`.

    Each row of `order` keeps the boxes of every subtree together, sorted by their lower end on that axis.
    """
    count, columns = lower.shape
    order = np.empty((columns, count), np.int64)
    for column in range(columns):
        _sort(lower, column, order)
    spare, goes_left = np.empty(count, np.int64), np.empty(count, np.int64)
    spans = np.empty((count, 2), np.int64)
    spans[0, 0], spans[0, 1] = 0, count
    made = 1
    for index in range(count - 1):
        first, last = spans[index, 0], spans[index, 1]
        best, chosen, middle, left_end, right_start = 0.0, 0, (first + last) // 2, math.inf, -math.inf
        for column in range(columns):
            score, place, reach = _best_cut(lower, upper, order, column, first, last)
            if score > best:
                best, chosen, middle = score, column, place
                left_end, right_start = reach, lower[order[column, place], column]
        for at in range(first, last):
            goes_left[order[chosen, at]] = at < middle
        _partition(order, first, last, goes_left, spare)
        cut = cuts[offset + index]
        cut["axis"], cut["left_end"], cut["right_start"] = axes[chosen], left_end, right_start
        cut["left"], cut["right"] = ~(offset + order[0, first]), ~(offset + order[0, middle])
        if middle - first > 1:
            cut["left"], spans[made, 0], spans[made, 1] = offset + made, first, middle
            made += 1
        if last - middle > 1:
            cut["right"], spans[made, 0], spans[made, 1] = offset + made, middle, last
            made += 1


@inner_kernel
def _best_cut(
    lower: Floats, upper: Floats, order: Integers, column: int, first: int, last: int
) -> tuple[float, int, float]:
    """The score, the place in `order` and the left side's reach. Little overlap counts for more than balance.

    Sides that only touch overlap as far as boxes are points on this axis, as labels and integers are.
    """
    lowest, highest, points = math.inf, -math.inf, 0
    for at in range(first, last):
        start, end = lower[order[column, at], column], upper[order[column, at], column]
        points += start == end
        for value in (start, end):
            if abs(value) < math.inf:
                lowest, highest = min(lowest, value), max(highest, value)
    best, place, best_reach, reach = 0.0, first, math.inf, -math.inf
    for at in range(first + 1, last):
        reach = max(reach, upper[order[column, at - 1], column])
        start = lower[order[column, at], column]
        if start == lower[order[column, at - 1], column]:
            continue
        overlap = 0.0 if reach < start else 0.5 * points / (last - first)
        if reach > start:
            overlap = max(overlap, 0.9 if reach >= highest else (reach - start) / (highest - lowest))
        score = min(at - first, last - at) / (1 + 100 * overlap) ** 2
        if score > best:
            best, place, best_reach = score, at, reach
    return best, place, best_reach


@inner_kernel
def _partition(order: Integers, first: int, last: int, goes_left: Integers, spare: Integers) -> None:
    """Move the left side's boxes to the front of each row's span, and keep both sides sorted."""
    for column in range(len(order)):
        kept, moved = first, 0
        for at in range(first, last):
            box = order[column, at]
            order[column, kept] = spare[moved] = box
            kept += goes_left[box]
            moved += 1 - goes_left[box]
        for at in range(moved):
            order[column, kept + at] = spare[at]


@inner_kernel
def _sort(keys: Floats, column: int, order: Integers) -> None:
    """Shell sort, because numba takes seconds to compile `argsort`."""
    gap = len(keys)
    for at in range(len(keys)):
        order[column, at] = at
    while gap > 1:
        gap = (gap * 4 // 9) | 1
        for at in range(gap, len(keys)):
            box, place = order[column, at], at
            while place >= gap and keys[order[column, place - gap], column] > keys[box, column]:
                order[column, place] = order[column, place - gap]
                place -= gap
            order[column, place] = box
