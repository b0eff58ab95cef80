"""Runs a circuit's program on blocks of rows."""

import math
import sys
from typing import NamedTuple

import numpy as np

from pcdist.circuit.box_tree import Records
from pcdist.circuit.circuit import Circuit, Floats, Integers, derived
from pcdist.circuit.dense.program import (
    ADD,
    BELLS,
    FIRST_COLUMN,
    FLOOR,
    HIT,
    INDICATE,
    LEAF_HITS,
    LOG,
    LOOK_UP,
    MULTIPLY,
    NORMAL,
    ONE,
    TOP,
    WEIGH,
    Program,
    program,
)
from pcdist.circuit.gaussian import LOG_ROOT_TWO_PI
from pcdist.circuit.leaf_values import LeafTables, leaf_tables, leaf_value
from pcdist.circuit.multivariate import Normal, normals
from pcdist.runtime.kernel import inner_kernel
from pcdist.runtime.lanes import LANES, exp, filled, if_equal, if_less, if_unequal, load, log, store
from pcdist.runtime.threads import parallel_map

STEPS_PER_CALL = 2**26
"""Sources times rows: some milliseconds, which is worth a thread."""
_CACHE_LINE = 8
_NEXT = np.uint64(1)
_WHOLE = 1.5 * 2.0**52
"""Adding and subtracting this rounds to a whole number."""


class _Whitenings(NamedTuple):
    """Multivariate Gaussian n has `numbers[start[n]:]`: its log height, its mean, and its triangle by rows."""

    start: Integers
    numbers: Floats


def evaluate_densely(circuit: Circuit, rows: Floats) -> tuple[Integers, Floats]:
    if not circuit.covariances or not (missing := np.isnan(rows)).any():
        return _run(circuit, _complete_whitenings(circuit), rows)
    hits, logs = np.empty(len(rows), np.int64), np.empty(len(rows))
    patterns, pattern_of = np.unique(missing, axis=0, return_inverse=True)
    groups = np.split(np.argsort(pattern_of.ravel()), np.cumsum(np.bincount(pattern_of.ravel()))[:-1])
    for pattern, chosen in zip(patterns, groups, strict=True):
        hits[chosen], logs[chosen] = _run(circuit, _whitenings(circuit, ~pattern), rows[chosen])
    return hits, logs


def _run(circuit: Circuit, whitenings: _Whitenings, rows: Floats) -> tuple[Integers, Floats]:
    code, tables = program(circuit), leaf_tables(circuit)
    hits, logs = np.empty(len(rows), np.int64), np.empty(len(rows))
    steps = len(code.sources) + 16 * len(code.instructions) + len(whitenings.numbers)
    size = LANES * (1 + STEPS_PER_CALL // (LANES * steps))

    def run(first: int) -> None:
        part, registers = slice(first, first + size), _registers(code.scratch + rows.shape[1])
        _execute(code, whitenings, tables, registers, rows[part], hits[part], logs[part])

    parallel_map(run, range(0, len(rows), size))
    return hits, logs


def _registers(count: int) -> Floats:
    """They begin on a cache line, since a load across two takes twice as long."""
    memory = np.zeros(count * LANES + _CACHE_LINE)
    registers = memory[-memory.ctypes.data // 8 % _CACHE_LINE :][: count * LANES].reshape(count, LANES)
    registers[ONE], registers[FLOOR] = 1.0, -sys.float_info.max
    return registers


@derived
def _complete_whitenings(circuit: Circuit) -> _Whitenings:
    return _whitenings(circuit, np.ones(len(circuit.variables), np.bool_))


def _whitenings(circuit: Circuit, known: np.ndarray) -> _Whitenings:
    parts = [_whitening(normal, known[normal.variables]) for normal in normals(circuit).values()]
    return _Whitenings(np.cumsum([0, *map(len, parts)]), np.concatenate([[], *parts]))


def _whitening(normal: Normal, known: np.ndarray) -> Floats:
    """That of the known variables' marginal, with zeros for the others."""
    triangle = np.zeros(normal.covariance.shape)
    triangle[np.ix_(known, known)] = normal.marginal(known).whitening()
    height = np.log(np.diag(triangle)[known]).sum() - known.sum() * LOG_ROOT_TWO_PI
    return np.concatenate([[height], normal.mean, triangle[np.tri(len(known), dtype=np.bool_)]])


@inner_kernel
def _execute(
    code: Program,
    whitenings: _Whitenings,
    tables: LeafTables,
    registers: Floats,
    rows: Floats,
    hits: Integers,
    logs: Floats,
) -> None:
    for first in range(0, len(rows), LANES):
        count = min(LANES, len(rows) - first)
        for lane in range(count):
            for column in range(rows.shape[1]):
                registers[FIRST_COLUMN + column, lane] = rows[np.uint64(first + lane), column]
        _compute(code, whitenings, tables, registers)
        for lane in range(count):
            found = logs[first + lane] = registers[code.log, lane]
            hits[first + lane] = int(registers[code.hits, lane] / HIT) if found > -math.inf else 0


@inner_kernel
def _compute(code: Program, whitenings: _Whitenings, tables: LeafTables, registers: Floats) -> None:
    """With the sources x, y, z… and the numbers a, b, c…, an instruction writes:

    ADD: ax + by + …    INDICATE: whether x is a, or missing    LOG: log x + y
    MULTIPLY: xy…, but each two of the last a sources count as one, added with the weights b and c, d and e…
    WEIGH: x exp(y − z), but no more than x    TOP: the largest y of the pairs (x, y) whose x is not 0
    LOOK_UP: of the c masses from b on, number x − a, or 1 if x is missing
    BELLS: the sum of c − (b(x − a))², with three numbers for each source that is not missing
    """
    for step in code.instructions:
        operation, target, first, last = step["operation"], step["target"], step["first"], step["last"]
        at, x = np.uint64(step["numbers"]), load(registers, code.sources[np.uint64(first)])
        if operation == ADD:
            x *= code.numbers[at]
            for offset in range(1, last - first):
                source = code.sources[np.uint64(first + offset)]
                x += code.numbers[at + np.uint64(offset)] * load(registers, source)
        elif operation == MULTIPLY:
            paired = last - int(code.numbers[at])
            for source in range(first + 1, paired):
                x *= load(registers, code.sources[np.uint64(source)])
            for offset in range(0, last - paired, 2):
                pair, masses = np.uint64(paired + offset), at + np.uint64(offset)
                one = code.numbers[masses + _NEXT] * load(registers, code.sources[pair])
                x *= one + code.numbers[masses + _NEXT + _NEXT] * load(registers, code.sources[pair + _NEXT])
        elif operation == INDICATE:
            x = if_unequal(x, code.numbers[at], 0.0, 1.0)
        elif operation == WEIGH:
            below = load(registers, code.sources[first + 1]) - load(registers, code.sources[first + 2])
            x *= exp(if_less(below, 0.0, below, 0.0))
        elif operation == TOP:
            x = load(registers, FLOOR)
            for source in range(first, last, 2):
                factor, y = load(registers, code.sources[source]), load(registers, code.sources[source + 1])
                x = if_less(0.0, factor, if_less(x, y, y, x), x)
        elif operation == BELLS:
            x = filled(0.0)
            for offset in range(last - first):
                shape = code.numbers[step["numbers"] + 3 * offset :]
                z = (load(registers, code.sources[np.uint64(first + offset)]) - shape[0]) * shape[1]
                x += if_equal(z, z, shape[2] - z * z, 0.0)
        elif operation == LOG:
            x = log(x) + load(registers, code.sources[first + 1])
        else:
            if operation == LOOK_UP:
                _look_up(code, at, registers, code.sources[first], target)
            elif operation == NORMAL:
                _normal(code, step, whitenings.numbers[whitenings.start[int(code.numbers[at])] :], registers)
            else:
                leaf, column = tables.leaves[int(code.numbers[at])], registers[code.sources[first]]
                _leaf(tables, leaf, operation == LEAF_HITS, column, registers[target])
            continue
        store(registers, target, x)


@inner_kernel
def _look_up(code: Program, at: np.uint64, registers: Floats, source: int, target: int) -> None:
    lowest, first, count = code.numbers[at], code.numbers[at + _NEXT], code.numbers[at + _NEXT + _NEXT]
    place = load(registers, source) - lowest + _WHOLE - _WHOLE
    place = if_less(-1.0, place, if_less(place, count, place, 0.0), 0.0)
    store(registers, target, place + first)
    for lane in range(LANES):
        registers[target, lane] = code.masses[np.uint64(np.int64(registers[target, lane]))]
    x = load(registers, source)
    store(registers, target, if_equal(x, x, if_equal(x - lowest, place, load(registers, target), 0.0), 1.0))


@inner_kernel
def _normal(code: Program, step: Records, numbers: Floats, registers: Floats) -> None:
    """height − |W(x − mean)|² / 2."""
    size = step["last"] - step["first"]
    for column in range(size):
        centred = load(registers, code.sources[step["first"] + column]) - numbers[1 + column]
        store(registers, code.scratch + column, if_equal(centred, centred, centred, 0.0))
    squares, at = filled(0.0), 1 + size
    for row in range(size):
        z = filled(0.0)
        for column in range(row + 1):
            z += numbers[np.uint64(at + column)] * load(registers, code.scratch + column)
        squares += z * z
        at += row + 1
    store(registers, step["target"], if_equal(squares, squares, numbers[0] - 0.5 * squares, -math.inf))


@inner_kernel
def _leaf(tables: LeafTables, leaf: Records, count_hits: bool, values: Floats, target: Floats) -> None:
    first_point, points = int(leaf["first_point"]), int(leaf["points"])
    first_interval, intervals = int(leaf["first_interval"]), int(leaf["intervals"])
    for lane in range(LANES):
        on_point, found = leaf_value(tables, first_point, points, first_interval, intervals, values[lane])
        target[lane] = HIT * on_point if count_hits else found
