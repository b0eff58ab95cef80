"""The exact overlap of a term, by meeting in the middle.

A term's factors go into two lists of atoms, sorted by ratio. One sweep over both finds, for each atom on the
left, the atoms on the right that take the ratio past 1: the square root of the work. Factors that fit in
neither list are outer ones, and each combination of their atoms takes one more sweep.
"""

from typing import NamedTuple

import numpy as np

from pcdist.circuit.circuit import Floats, Integers
from pcdist.distance.spectrum.outline import ATOMS, LOW, P, Q
from pcdist.distance.spectrum.terms import Spectrum
from pcdist.runtime.kernel import inner_kernel, int64

LONGEST_LIST = 2**21
"""Atoms. The three lists then take 150 MB."""
LEFT, RIGHT, OUTER = 0, 1, 2
RATIO, P_MASS, Q_MASS = 0, 1, 2


class Sweeps(NamedTuple):
    """For each term: the combinations `first:last` of its outer atoms."""

    term: Integers
    first: Integers
    last: Integers


class EnumerationScratch(NamedTuple):
    side: Integers
    order: Integers
    """For one term: where each factor goes, and the factors from the most atoms to the fewest."""
    stack: Integers
    lists: Floats
    """Three lists of atoms: left, right and a spare."""


def _scratch(spectrum: Spectrum, longest: int) -> EnumerationScratch:
    nodes = len(spectrum.shape.start)
    side, order = np.empty((2, nodes), np.int64)
    return EnumerationScratch(side, order, np.empty((nodes, 2), np.int64), np.empty((3, longest + 1, 3)))


def list_sizes(spectrum: Spectrum, nodes: Floats, terms: Integers) -> Floats:
    """Rows: the atoms of each term's left list, of its right list, and its outer combinations."""
    sizes = np.empty((len(terms), 3))
    _fill_sizes(spectrum, nodes, terms, _scratch(spectrum, 0), sizes)
    return sizes.T


def exact_overlaps(spectrum: Spectrum, nodes: Floats, sweeps: Sweeps) -> Floats:
    longest = int(list_sizes(spectrum, nodes, sweeps.term)[:OUTER].max(initial=1))
    overlaps = np.zeros(len(sweeps.term))
    _sum_sweeps(spectrum, nodes, sweeps, _scratch(spectrum, longest), overlaps)
    return overlaps


@inner_kernel
def _fill_sizes(
    spectrum: Spectrum, nodes: Floats, terms: Integers, scratch: EnumerationScratch, sizes: Floats
) -> None:
    for at in range(len(terms)):
        _deal(spectrum, nodes, terms[at], scratch, sizes[at])


@inner_kernel
def _deal(spectrum: Spectrum, nodes: Floats, term: int, scratch: EnumerationScratch, sizes: Floats) -> int:
    """Deal the factors, largest first, to the shorter list. Returns how many there are."""
    first = spectrum.shape.factor_start[term]
    count = int64(spectrum.shape.factor_start[term + 1] - first)
    for at in range(count):
        node = spectrum.shape.factor[first + at]
        while at and nodes[scratch.order[at - 1], ATOMS] < nodes[node, ATOMS]:
            scratch.order[at] = scratch.order[at - 1]
            at -= 1
        scratch.order[at] = node
    sizes[LEFT] = sizes[RIGHT] = sizes[OUTER] = 1.0
    for at in range(count):
        atoms = nodes[scratch.order[at], ATOMS]
        side = LEFT if sizes[LEFT] <= sizes[RIGHT] else RIGHT
        scratch.side[at] = side if sizes[side] * atoms <= LONGEST_LIST else OUTER
        sizes[scratch.side[at]] *= atoms
    return count


@inner_kernel
def _sum_sweeps(
    spectrum: Spectrum, nodes: Floats, sweeps: Sweeps, scratch: EnumerationScratch, overlaps: Floats
) -> None:
    for task in range(len(sweeps.term)):
        term = sweeps.term[task]
        factors = _deal(spectrum, nodes, term, scratch, scratch.lists[0, 0])
        left = scratch.lists[LEFT, : _multiply_out(spectrum, nodes, factors, int64(LEFT), scratch)]
        right = scratch.lists[RIGHT, : _multiply_out(spectrum, nodes, factors, int64(RIGHT), scratch)]
        _accumulate(right, scratch.lists[2])
        for combination in range(sweeps.first[task], sweeps.last[task]):
            ratio, p, q = spectrum.low[term], spectrum.p[term], spectrum.q[term]
            for at in range(factors):
                if scratch.side[at] == OUTER:
                    combination, index = divmod(combination, int64(nodes[scratch.order[at], ATOMS]))
                    atom = _atom(spectrum, nodes, scratch.order[at], index, scratch.stack)
                    ratio, p, q = ratio + atom[RATIO], p * atom[P_MASS], q * atom[Q_MASS]
            overlaps[task] += _sweep(left, right, scratch.lists[2], ratio, p, q)


@inner_kernel
def _atom(spectrum: Spectrum, nodes: Floats, node: int, index: int, stack: Integers) -> tuple[float, float, float]:
    """A node's atom with this number. Terms are numbered one after the other, and factors as digits."""
    shape = spectrum.shape
    ratio, p, q = 0.0, 1.0, 1.0
    stack[0, 0], stack[0, 1], depth = node, index, 1
    while depth:
        depth -= 1
        node, index = stack[depth, 0], stack[depth, 1]
        if nodes[node, ATOMS] == 1:
            ratio, p, q = ratio + nodes[node, LOW], p * nodes[node, P], q * nodes[node, Q]
            continue
        term = int64(shape.start[node])
        if nodes[node, ATOMS] == shape.start[node + 1] - term:
            term, index = term + index, 0
        while index:
            atoms = 1.0
            for at in range(shape.factor_start[term], shape.factor_start[term + 1]):
                atoms *= nodes[shape.factor[at], ATOMS]
            if index < atoms:
                break
            term, index = term + 1, index - int64(atoms)
        ratio, p, q = ratio + spectrum.low[term], p * spectrum.p[term], q * spectrum.q[term]
        for at in range(shape.factor_start[term], shape.factor_start[term + 1]):
            stack[depth, 0] = shape.factor[at]
            index, stack[depth, 1] = divmod(index, int64(nodes[shape.factor[at], ATOMS]))
            depth += 1
    return ratio, p, q


@inner_kernel
def _multiply_out(spectrum: Spectrum, nodes: Floats, factors: int, side: int, scratch: EnumerationScratch) -> int:
    """Fill one side's list, and return its length. A sorted list times one atom is a sorted run."""
    atoms, size = scratch.lists[side], int64(1)
    atoms[0, RATIO], atoms[0, P_MASS], atoms[0, Q_MASS] = 0.0, 1.0, 1.0
    for at in range(factors):
        if scratch.side[at] != side:
            continue
        count = int64(nodes[scratch.order[at], ATOMS])
        # Backwards, so that the first run is overwritten last.
        for index in range(count - 1, -1, -1):
            ratio, p, q = _atom(spectrum, nodes, scratch.order[at], index, scratch.stack)
            run = atoms[index * size :]
            for row in range(size):
                run[row, RATIO] = atoms[row, RATIO] + ratio
                run[row, P_MASS], run[row, Q_MASS] = atoms[row, P_MASS] * p, atoms[row, Q_MASS] * q
        _merge_runs(atoms[: size * count], size, scratch.lists[2])
        size *= count
    return size


@inner_kernel
def _merge_runs(atoms: Floats, length: int, spare: Floats) -> None:
    """Sort atoms that are in sorted runs of `length`."""
    while length < len(atoms):
        for first in range(0, len(atoms) - length, 2 * length):
            for row in range(length):
                for column in range(3):
                    spare[row, column] = atoms[first + row, column]
            left, right, end = 0, first + length, min(first + 2 * length, len(atoms))
            while left < length:
                from_right = right < end and atoms[right, RATIO] < spare[left, RATIO]
                source = atoms[right] if from_right else spare[left]
                for column in range(3):
                    atoms[left + right - length, column] = source[column]
                right += from_right
                left += not from_right
        length *= 2


@inner_kernel
def _accumulate(right: Floats, sums: Floats) -> None:
    """Row k: the p-mass of the atoms before k, and the q-mass of those from k on."""
    sums[0, P_MASS] = sums[len(right), Q_MASS] = 0.0
    for row in range(len(right)):
        back = len(right) - 1 - row
        sums[row + 1, P_MASS] = sums[row, P_MASS] + right[row, P_MASS]
        sums[back, Q_MASS] = sums[back + 1, Q_MASS] + right[back, Q_MASS]


@inner_kernel
def _sweep(left: Floats, right: Floats, sums: Floats, ratio: float, p: float, q: float) -> float:
    """Σ min(p, q) over all pairs: the p-mass where the log ratio is negative, and the q-mass elsewhere."""
    cut = len(right)
    p_total = q_total = 0.0
    for row in range(len(left)):
        level = -ratio - left[row, RATIO]
        while cut and right[cut - 1, RATIO] >= level:
            cut -= 1
        p_total += left[row, P_MASS] * sums[cut, P_MASS]
        q_total += left[row, Q_MASS] * sums[cut, Q_MASS]
    return p * p_total + q * q_total
