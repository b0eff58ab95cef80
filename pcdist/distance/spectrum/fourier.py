"""Bounds on the overlap from the spectrum's Fourier transform, which one pass over the terms gives exactly.

min(p, q) = √(pq) exp(−|r|/2), and Carneiro and Vaaler give the closest band-limited functions below and
above exp(−|r|/2). Made periodic, those are cosine series, so each bound is a weighted sum of the transform
φ(t) = Σ √(pq) exp(itr) at a few frequencies. The gap shrinks with the square of their number.
"""

import math
from typing import NamedTuple

import numpy as np

from pcdist.circuit.circuit import Floats, Integers
from pcdist.circuit.pairing.pairs import Shape
from pcdist.distance.spectrum.curves import Curves, curve_transforms
from pcdist.distance.spectrum.terms import Spectrum
from pcdist.runtime.kernel import inner_kernel, kernel

SHORT_BLOCK, LONG_BLOCK = 256, 1024
"""Frequencies that are evaluated together. A block is two rows: the real and the imaginary parts."""
FEW_SLOTS = 64
"""Long blocks spare most of the sines and the short loops, as long as they all fit in the cache."""


class Series(NamedTuple):
    """For each term: the range `first:last` of its `frequencies`, which are the multiples of 2π / `period`."""

    term: Integers
    first: Integers
    last: Integers
    frequencies: Integers
    period: Floats
    tied: Floats
    """A mass at r = 0 that is left out, since the lower series is loosest there."""


class Program(NamedTuple):
    """The nodes below one term, children first, each with a slot that is reused once it has been read."""

    order: Integers
    slot: Integers
    readers: Integers
    stack: Integers
    cursor: Integers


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
    blocks = np.empty((_allocate(spectrum.shape, program, root, nodes) + 2, 2, count))
    _transform(spectrum, program, nodes, root, (0, count, 0), step, _curve_rows(curves, 0, count, step), blocks)
    return blocks[-1, 0]


def _empty_program(spectrum: Spectrum) -> Program:
    return Program(*np.zeros((len(Program._fields), len(spectrum.shape.start)), np.int64))


def _curve_rows(curves: Curves, first: int, last: int, step: float) -> Floats:
    """The transform of each curve, as a real and an imaginary row."""
    if not len(curves.lower):
        return np.empty((0, 2, 0))
    values = curve_transforms(curves, np.arange(first, last, dtype=np.float64) * np.float64(step))
    return np.stack([values.real, values.imag], axis=1)


@kernel
def _sum_series(spectrum: Spectrum, series: Series, program: Program, curves: Floats, sums: Floats) -> None:
    blocks = np.empty((0, 2, 0))
    for task in range(len(series.term)):
        term, step = series.term[task], 2 * math.pi / series.period[task]
        nodes = _schedule(spectrum.shape, program, term)
        slots = _allocate(spectrum.shape, program, term, nodes)
        if len(blocks) < slots + 2:
            blocks = np.empty((2 * slots + 2, 2, LONG_BLOCK if slots <= FEW_SLOTS else SHORT_BLOCK))
        for first in range(series.first[task], series.last[task], blocks.shape[2]):
            size, offset = min(blocks.shape[2], series.last[task] - first), first - series.first[task]
            _transform(spectrum, program, nodes, term, (first, size, offset), step, curves, blocks)
            lower, upper = _weigh(series, task, first, size, blocks[-1], blocks[-2])
            sums[0, task] += lower
            sums[1, task] += upper


@inner_kernel
def _schedule(shape: Shape, program: Program, term: int) -> int:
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
def _allocate(shape: Shape, program: Program, term: int, nodes: int) -> int:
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
    program: Program,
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
            value = target if term == begin else blocks[-2]
            if spectrum.curve[term] < 0:
                height = math.sqrt(spectrum.p[term]) * math.sqrt(spectrum.q[term])
                _wave(value, height, spectrum.low[term] * step, first, size)
            else:
                for index in range(size):
                    value[0, index] = curves[spectrum.curve[term], 0, offset + index]
                    value[1, index] = curves[spectrum.curve[term], 1, offset + index]
            for place in range(shape.factor_start[term], shape.factor_start[term + 1]):
                _multiply(value, blocks[program.slot[shape.factor[place]]], size)
            if term != begin:
                _add(target, value, size)


@inner_kernel
def _wave(block: Floats, height: float, angle: float, first: int, size: int) -> None:
    """height × exp(i × angle × k) for k from `first`. Each doubling turns a copy of what is there."""
    real, imaginary = block[0], block[1]
    real[0], imaginary[0] = height, 0.0
    if first:
        real[0], imaginary[0] = height * math.cos(angle * first), height * math.sin(angle * first)
    cosine, sine = math.cos(angle), math.sin(angle)
    done = 1
    while done < size:
        next_real, next_imaginary = real[done:], imaginary[done:]
        for index in range(min(done, size - done)):
            x, y = real[index], imaginary[index]
            next_real[index], next_imaginary[index] = x * cosine - y * sine, x * sine + y * cosine
        cosine, sine = cosine * cosine - sine * sine, 2 * cosine * sine
        done *= 2


@inner_kernel
def _multiply(block: Floats, factor: Floats, size: int) -> None:
    real, imaginary, factor_real, factor_imaginary = block[0], block[1], factor[0], factor[1]
    for index in range(size):
        x, y, cosine, sine = real[index], imaginary[index], factor_real[index], factor_imaginary[index]
        real[index], imaginary[index] = x * cosine - y * sine, x * sine + y * cosine


@inner_kernel
def _add(block: Floats, other: Floats, size: int) -> None:
    for row in range(2):
        target, source = block[row], other[row]
        for index in range(size):
            target[index] += source[index]


@inner_kernel
def _weigh(
    series: Series, task: int, first: int, size: int, values: Floats, angles: Floats
) -> tuple[float, float]:
    """Σ weight(k) × Re φ(k) for both series. With s = k / count and λ = period / (2 × count), the weights are

    lower: [(1 − s) sinh(λ/2) cos(πs) + λ/(2π) sin(πs) cosh(λ/2)] / [sinh²(λ/2) + sin²(πs)] / count
    upper: [(1 − s) sinh(λ/2) cosh(λ/2) + λ/(2π) sin(πs) cos(πs)] / [sinh²(λ/2) + sin²(πs)] / count

    and every k but 0 counts twice, for −k.
    """
    count, tied = series.frequencies[task], series.tied[task]
    half = series.period[task] / (4 * count)
    sinh, cosh, slope = math.sinh(half), math.cosh(half), half / math.pi
    _wave(angles, 1.0, math.pi / count, first, size)
    lower = upper = 0.0
    for index in range(size):
        cosine, sine, rest = angles[0, index], angles[1, index], (count - first - index) * (sinh / count)
        value = (values[0, index] - tied) / (sinh * sinh + sine * sine) * (2.0 if first + index else 1.0)
        lower += value * (rest * cosine + slope * sine * cosh)
        upper += value * (rest * cosh + slope * sine * cosine)
    return lower / count, upper / count
