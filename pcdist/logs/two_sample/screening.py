"""Searches all pairs and triples of columns for those whose joint counts differ most between two tables.

Greedy trees find no set whose members each look the same, and in a wide table the scores cannot afford all.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from pcdist.circuit.circuit import Floats, Integers
from pcdist.learn.strudel.information import popcount
from pcdist.logs.scores.hypotheses import Singles
from pcdist.runtime.kernel import inner_kernel, kernel

_BINS = 16
_PAIR_COUNTS, _FEWEST_PAIR_ROWS = 100_000_000, 400
_TRIPLE_WORDS, _MOST_WORDS, _MOST_COLUMNS = 50_000_000, 8, 600
"""The work that each search may take. A word holds 64 rows of each table."""


def telling_sets(ranks: Singles, sides: Floats) -> Iterator[tuple[int, ...]]:
    """Of columns by rows, with `sides` of −1 and 1 in random order."""
    columns = len(ranks)
    if columns > 2:
        rows = max(2 * _PAIR_COUNTS // columns**2, _FEWEST_PAIR_ROWS)
        bins = np.ascontiguousarray(ranks[:, :rows] * _BINS, np.uint8)
        yield from map(tuple, _best_pairs(bins, sides[:rows] > 0).tolist())
    words = min(max(6 * _TRIPLE_WORDS // columns**3, 2), _MOST_WORDS, len(sides) // 128)
    if columns > 3 and words:
        halves = [ranks[:_MOST_COLUMNS, side][:, : 64 * words] > 0.5 for side in (sides < 0, sides > 0)]
        p, q = (np.ascontiguousarray(np.packbits(half, axis=1)).view(np.int64) for half in halves)
        yield tuple(_best_triple(p, q).tolist())


@kernel
def _best_pairs(bins: NDArray[np.uint8], in_q: NDArray[np.bool_]) -> Integers:
    """For tables of 16, 8, 4 and 2 bins a column, the pair whose χ² lies furthest above its degrees of freedom."""
    best, pairs = np.full(4, -np.inf), np.zeros((4, 2), np.int64)
    counts, across = np.empty(2 * _BINS**2, np.float32), np.empty(len(in_q), np.uint16)
    for first in range(len(bins)):
        for row in range(len(in_q)):
            across[row] = (in_q[row] * _BINS + bins[first, row]) * _BINS
        for second in range(first + 1, len(bins)):
            counts[:] = 0
            for row in range(len(in_q)):
                counts[np.uint64(across[row] + bins[second, row])] += 1
            for level in range(4):
                excess = _coarsened(counts, _BINS >> level)
                if excess > best[level]:
                    best[level], pairs[level, 0], pairs[level, 1] = excess, first, second
    return pairs


@inner_kernel
def _coarsened(counts: Singles, width: int) -> float:
    """(χ² − cells) / √cells of two tables of width × width, which it then merges into tables half as wide."""
    size, square, cells = width * width, np.float32(0), np.float32(0)
    for cell in range(size):
        p, q = counts[np.uint64(cell)], counts[np.uint64(size + cell)]
        square += (p - q) ** 2 / max(p + q, np.float32(1))
        cells += min(p + q, np.float32(1))
    for line in range(width):
        for place in range(width // 2):
            at = 2 * line * width + 2 * place
            merged = counts[np.uint64(at)] + counts[np.uint64(at + 1)]
            merged += counts[np.uint64(at + width)] + counts[np.uint64(at + width + 1)]
            counts[np.uint64(line * width // 2 + place)] = merged
    return float((square - cells) / np.sqrt(cells))


@kernel
def _best_triple(p: Integers, q: Integers) -> Integers:
    """The three columns whose bits' parity differs most. Both tables are columns by words."""
    best, triple = -1, np.zeros(3, np.int64)
    for first in range(len(p)):
        for second in range(first + 1, len(p)):
            for third in range(second + 1, len(p)):
                gap = 0
                for word in range(p.shape[1]):
                    gap += popcount(p[first, word] ^ p[second, word] ^ p[third, word])
                    gap -= popcount(q[first, word] ^ q[second, word] ^ q[third, word])
                if abs(gap) > best:
                    best, triple[0], triple[1], triple[2] = abs(gap), first, second, third
    return triple
