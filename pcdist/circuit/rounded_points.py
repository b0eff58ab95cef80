"""Point masses that differ only because one circuit was learned from 32-bit floats."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pcdist.circuit.circuit import Circuit, Floats, derived, point_variables


def with_exact_points(circuit: Circuit, other: Circuit) -> Circuit:
    """Of two over the same variables. A point such as 0.10000000149011612 moves to the other's 0.1.

    Halves and whole numbers fit into 32 bits too, but are no sign of them, and so stay where they are.
    """
    if not (suspects := _rounded_points(circuit)):
        return circuit
    values, owner = circuit.points.value.copy(), point_variables(circuit)
    for index, own, theirs in _shared(circuit, other):
        # Only a point that is alone with its 32-bit float on both sides moves, so no two merge or change order.
        rounded, exact = np.intersect1d(_lone(own), suspects.get(index, [])), _lone(theirs)
        rounded, _, at = np.intersect1d(rounded, _narrowed(exact), return_indices=True)
        moving = (owner == index) & np.isin(values, rounded)
        values[moving] = exact[at][np.searchsorted(rounded, values[moving])]
    if np.array_equal(values, circuit.points.value):
        return circuit
    return replace(circuit, points=circuit.points._replace(value=values))


def rounding_warnings(p: Circuit, q: Circuit) -> Iterator[str]:
    """Of an aligned pair: the points that may differ by rounding, or by more."""
    for index, in_p, in_q in _shared(p, q):
        only_p, only_q = np.setdiff1d(in_p, in_q), np.setdiff1d(in_q, in_p)
        common, at_p, at_q = np.intersect1d(_narrowed(only_p), _narrowed(only_q), return_indices=True)
        one_is_narrow = (common == only_p[at_p]) | (common == only_q[at_q])
        for at in np.flatnonzero(one_is_narrow & (common != 0))[:1]:
            yield (
                f"The variable {p.variables[index].name!r} has point masses at {only_p[at_p[at]]} only in p and "
                f"at {only_q[at_q[at]]} only in q. They count as different; if they mean the same, round the "
                "data alike, or keep it in floats of one width."
            )


def _shared(p: Circuit, q: Circuit) -> Iterator[tuple[int, Floats, Floats]]:
    in_p, in_q = _point_masses(p), _point_masses(q)
    return ((index, in_p[index], in_q[index]) for index in sorted(in_p.keys() & in_q.keys()))


@derived
def _point_masses(circuit: Circuit) -> dict[int, Floats]:
    """Sorted, by the number of each continuous variable that has any."""
    variable = point_variables(circuit)
    continuous = [index for index in set(variable.tolist()) if circuit.variables[index].kind == "continuous"]
    return {index: np.unique(circuit.points.value[variable == index]) for index in continuous}


@derived
def _rounded_points(circuit: Circuit) -> dict[int, Floats]:
    """Those that are 32-bit floats, and not the decimal that such a float is written as."""
    found = {}
    for index, points in _point_masses(circuit).items():
        narrow = points[(points == _narrowed(points)) & (points % 1 != 0)]
        if len(rounded := narrow[narrow != narrow.astype(np.float32).astype(str).astype(np.float64)]):
            found[index] = rounded
    return found


def _lone(points: Floats) -> Floats:
    _, first, counts = np.unique(_narrowed(points), return_index=True, return_counts=True)
    return points[first[counts == 1]]


def _narrowed(values: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return values.astype(np.float32).astype(np.float64)
