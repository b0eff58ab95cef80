"""Bounds on the overlap from the spectrum's Fourier transform, which one pass over the terms gives exactly.

min(p, q) = √(pq) exp(−|r|/2), and Carneiro and Vaaler give the closest band-limited functions below and
above exp(−|r|/2). Made periodic, those are cosine series, so each bound is a weighted sum of the transform
φ(t) = Σ √(pq) exp(itr) at a few frequencies. The gap shrinks with the square of their number.
"""

import math
from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from pcdist.circuit.circuit import Floats, Integers
from pcdist.circuit.pairing.pairs import Shape
from pcdist.circuit.pairing.states import Indices
from pcdist.distance.spectrum.curves import Curves, curve_transforms
from pcdist.distance.spectrum.terms import Spectrum
from pcdist.runtime.kernel import inlined, inner_kernel, kernel
from pcdist.runtime.lanes import LANES, Lanes, filled, if_equal, if_less, load, store

SHORT_BLOCK, LONG_BLOCK = 256, 1024
"""Frequencies that are evaluated together. In a block, each LANES of them have a real and an imaginary row."""
FEW_SLOTS = 64
"""Long blocks spare most of the sines, as long as they all fit in the cache."""
MOST_HELD_VALUES = 2**24
"""Of all slots together, at 16 bytes each. A wide network needs so many slots that its blocks must be shorter."""

_LANE_NUMBERS = np.arange(LANES, dtype=np.float64)[np.newaxis]
_LANE_BITS = (np.arange(LANES) >> np.arange(LANES.bit_length() - 1)[:, np.newaxis] & 1).astype(np.float64)

Complex = tuple[Lanes, Lanes]
"""The real and the imaginary parts."""


class Series(NamedTuple):
    """For each term: the range `first:last` of its `frequencies`, which are the multiples of 2π / `period`."""

    term: Integers
    first: Integers
    last: Integers
    frequencies: Integers
    period: Floats
    tied: Floats
    """A mass at r = 0 that is left out, since the lower series is loosest there."""


class TermProgram(NamedTuple):
    """The nodes below one term, children first, each with a slot that is reused once it has been read."""

    order: Indices
    slot: Indices
    readers: Indices
    stack: Indices
    cursor: Indices


def partial_sums(spectrum: Spectrum, curves: Curves, series: Series) -> Floats:
    """Rows: what these frequencies add to the lower and to the upper series of each term.

    With curves, there must be only one term.
    """
    sums = np.zeros((2, len(series.term)))
    rows = _curve_rows(curves, series.first[0], series.last[0], 2 * math.pi / series.period[0])
    _sum_series(spectrum, series, _empty_program(spectrum), rows, sums)
    return sums


def transform(spectrum: Spectrum, curves: Curves, step: float, count: int) -> Floats:
    """Re φ(t) of the whole spectrum at t = 0, step, 2 × step, …."""
    program, root = _empty_program(spectrum), len(spectrum.p) - 1
    if root < 0:
        return np.zeros(count)
    nodes = _schedule(spectrum.shape, program, root)
    blocks = np.empty((_allocate(spectrum.shape, program, root, nodes) + 1, 2 * _groups(count), LANES))
    _transform(spectrum, program, nodes, root, (0, count, 0), step, _curve_rows(curves, 0, count, step), blocks)
    return blocks[-1, ::2].ravel()[:count]


def _empty_program(spectrum: Spectrum) -> TermProgram:
    order, slot, stack, cursor = (np.empty(len(spectrum.shape.start), np.int32) for _ in range(4))
    return TermProgram(order, slot, np.zeros(len(order), np.int32), stack, cursor)


@register_jitable
def _groups(frequencies: int) -> int:
    return (frequencies + LANES - 1) // LANES


def _curve_rows(curves: Curves, first: int, last: int, step: float) -> Floats:
    """The transform of each curve, as one block."""
    if not len(curves.lower):
        return np.empty((0, 0, LANES))
    values = curve_transforms(curves, np.arange(first, last, dtype=np.float64) * np.float64(step))
    groups = np.pad(values, [(0, 0), (0, (first - last) % LANES)]).reshape(len(values), -1, LANES)
    return np.stack([groups.real, groups.imag], axis=2).reshape(len(values), -1, LANES)


@kernel
def _sum_series(spectrum: Spectrum, series: Series, program: TermProgram, curves: Floats, sums: Floats) -> None:
    blocks, block_size = np.empty((0, 0, LANES)), 0
    for task in range(len(series.term)):
        term, step = series.term[task], 2 * math.pi / series.period[task]
        nodes = _schedule(spectrum.shape, program, term)
        slots = _allocate(spectrum.shape, program, term, nodes)
        if len(blocks) <= slots:
            block_size = LONG_BLOCK if slots <= FEW_SLOTS else SHORT_BLOCK
            while block_size > LANES and slots * block_size > MOST_HELD_VALUES:
                block_size //= 2
            blocks = np.empty((2 * slots + 1, 2 * _groups(block_size), LANES))
        for first in range(series.first[task], series.last[task], block_size):
            size, offset = min(block_size, series.last[task] - first), first - series.first[task]
            _transform(spectrum, program, nodes, term, (first, size, offset), step, curves, blocks)
            _weigh(series, task, first, size, blocks[-1])
            for lane in range(LANES):
                sums[0, task] += blocks[-1, 0, lane]
                sums[1, task] += blocks[-1, 1, lane]


@inner_kernel
def _schedule(shape: Shape, program: TermProgram, term: int) -> int:
    """List the nodes below `term`, children first, and count how often each is read. Returns their number."""
    nodes = depth = 0
    program.cursor[0] = shape.factor_start[term]
    while depth >= 0:
        end = shape.factor_start[shape.start[program.stack[depth] + 1] if depth else term + 1]
        if program.cursor[depth] == end:
            program.order[nodes] = program.stack[depth]
            nodes += depth > 0
            depth -= 1
            continue
        node = shape.factor[program.cursor[depth]]
        program.cursor[depth] += 1
        program.readers[node] += 1
        if program.readers[node] == 1:
            depth += 1
            program.stack[depth], program.cursor[depth] = node, shape.factor_start[shape.start[node]]
    return nodes


@inner_kernel
def _allocate(shape: Shape, program: TermProgram, term: int, nodes: int) -> int:
    """Give each node a slot, so that the blocks fit in the cache, and reset `readers`. Returns the slots used."""
    slots = free = 0
    for node in program.order[:nodes]:
        if free:
            free -= 1
            program.slot[node] = program.stack[free]
        else:
            program.slot[node] = slots
            slots += 1
        for at in range(shape.factor_start[shape.start[node]], shape.factor_start[shape.start[node + 1]]):
            program.readers[shape.factor[at]] -= 1
            if not program.readers[shape.factor[at]]:
                program.stack[free] = program.slot[shape.factor[at]]
                free += 1
    for at in range(shape.factor_start[term], shape.factor_start[term + 1]):
        program.readers[shape.factor[at]] = 0
    return slots


@inner_kernel
def _transform(
    spectrum: Spectrum,
    program: TermProgram,
    nodes: int,
    root: int,
    span: tuple[int, int, int],
    step: float,
    curves: Floats,
    blocks: Floats,
) -> None:
    """Leave the root term's transform in the last block. Terms add, and factors multiply."""
    shape, (first, size, offset) = spectrum.shape, span
    for at in range(nodes + 1):
        node = program.order[at]
        target = blocks[program.slot[node] if at < nodes else -1]
        begin, end = (shape.start[node], shape.start[node + 1]) if at < nodes else (root, root + 1)
        for term in range(begin, end):
            height, curve = math.sqrt(spectrum.p[term]) * math.sqrt(spectrum.q[term]), spectrum.curve[term]
            wave, turn = _wave(height, spectrum.low[term] * step, first)
            first_factor, last_factor = shape.factor_start[term], shape.factor_start[term + 1]
            # Most terms are two flat pieces, and a loop of their own saves a third of the time.
            if curve < 0 and first_factor == last_factor:
                for row in range(0, 2 * _groups(size), 2):
                    _put(target, row, wave, term != begin)
                    wave = _times(wave, turn)
                continue
            for row in range(0, 2 * _groups(size), 2):
                value = wave if curve < 0 else _read(curves[curve], 2 * offset // LANES + row)
                for place in range(first_factor, last_factor):
                    value = _times(value, _read(blocks[program.slot[shape.factor[place]]], row))
                _put(target, row, value, term != begin)
                wave = _times(wave, turn)


@inlined
def _put(block: Floats, row: int, value: Complex, adds: bool) -> None:
    real, imaginary = value
    if adds:
        real, imaginary = real + load(block, row), imaginary + load(block, row + 1)
    store(block, row, real)
    store(block, row + 1, imaginary)


@inlined
def _read(block: Floats, row: int) -> Complex:
    return load(block, row), load(block, row + 1)


@inlined
def _times(left: Complex, right: Complex) -> Complex:
    return left[0] * right[0] - left[1] * right[1], left[0] * right[1] + left[1] * right[0]


@inlined
def _wave(height: float, angle: float, first: int) -> tuple[Complex, Complex]:
    """height × exp(i × angle × k) for LANES values of k from `first`, and the factor that gives the next ones.

    Each bit of a lane's number turns it by its own multiple of the angle.
    """
    wave = filled(height), filled(0.0)
    if first:
        wave = filled(height * math.cos(angle * first)), filled(height * math.sin(angle * first))
    cosine, sine = math.cos(angle), math.sin(angle)
    for bit in range(len(_LANE_BITS)):
        chosen = load(_LANE_BITS, bit)
        wave = _times(wave, (if_less(0.0, chosen, cosine, 1.0), chosen * sine))
        cosine, sine = cosine * cosine - sine * sine, 2 * cosine * sine
    return wave, (filled(cosine), filled(sine))


@inner_kernel
def _weigh(series: Series, task: int, first: int, size: int, block: Floats) -> None:
    """Leave Σ weight(k) × Re φ(k) of both series in the block's first two rows, as a sum for each lane.

    With s = k / count and λ = period / (2 × count), the weights are

    lower: [(1 − s) sinh(λ/2) cos(πs) + λ/(2π) sin(πs) cosh(λ/2)] / [sinh²(λ/2) + sin²(πs)] / count
    upper: [(1 − s) sinh(λ/2) cosh(λ/2) + λ/(2π) sin(πs) cos(πs)] / [sinh²(λ/2) + sin²(πs)] / count

    and every k but 0 counts twice, for −k.
    """
    count, tied = series.frequencies[task], series.tied[task]
    half = series.period[task] / (4 * count)
    sinh, cosh, slope = math.sinh(half), math.cosh(half), half / math.pi
    wave, turn = _wave(1.0, math.pi / count, first)
    lower = upper = filled(0.0)
    for group in range(_groups(size)):
        (cosine, sine), k = wave, load(_LANE_NUMBERS, 0) + float(first + group * LANES)
        rest = (float(count) - k) * (sinh / count)
        value = (load(block, 2 * group) - tied) / (sinh * sinh + sine * sine) * if_equal(k, 0.0, 1.0, 2.0)
        value = if_less(k, float(first + size), value, 0.0)
        lower += value * (rest * cosine + slope * sine * cosh)
        upper += value * (rest * cosh + slope * sine * cosine)
        wave = _times(wave, turn)
    store(block, 0, lower / float(count))
    store(block, 1, upper / float(count))
