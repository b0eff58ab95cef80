"""Mutual information between columns of bits."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from pcdist.circuit.circuit import Floats, Integers
from pcdist.runtime.kernel import inner_kernel


@intrinsic
def popcount(typing_context: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.int64), generate


def packed(rows: NDArray[np.bool_]) -> Integers:
    """[column, word]: one bit for each row, padded with zeros."""
    octets = np.zeros((rows.shape[1], 8 * -(-len(rows) // 64)), np.uint8)
    octets[:, : -(-len(rows) // 8)] = np.packbits(rows.T, axis=1, bitorder="little")
    return octets.view(np.int64)


class Information:
    """For any columns on any subset of the rows, from pair tables smoothed as (count + 1) / (rows + 4)."""

    def __init__(self, rows: NDArray[np.bool_]) -> None:
        self.columns = packed(rows)
        self.everything = packed(np.ones((len(rows), 1), np.bool_))[0]
        counts = np.arange(len(rows) + 5.0)
        self._n_log_n = counts * np.log(np.maximum(counts, 1))

    def matrix(self, columns: Integers, subset: Integers) -> Floats:
        """Its diagonal is 0."""
        words = np.flatnonzero(subset)
        bits = np.ascontiguousarray(self.columns[columns].take(words, axis=1) & subset[words])
        ones = np.bitwise_count(bits.view(np.uint64)).sum(axis=1, dtype=np.int64)
        rows = int(np.bitwise_count(subset.view(np.uint64)).sum())
        information = np.zeros((len(columns), len(columns)))
        _upper_triangle(bits, ones, rows, self._n_log_n, information)
        return information + information.T


@inner_kernel
def _upper_triangle(bits: Integers, ones: Integers, rows: int, n_log_n: Floats, information: Floats) -> None:
    """N · I(X; Y) = Σ f(cell) − Σ f(margin) + f(N), for f(n) = n log n and the smoothed counts."""
    for x in range(len(bits)):
        x_margins = n_log_n[ones[x] + 2] + n_log_n[rows - ones[x] + 2]
        for y in range(x + 1, len(bits)):
            both = 0
            for word in range(bits.shape[1]):
                both += popcount(bits[x, word] & bits[y, word])
            agreeing = n_log_n[both + 1] + n_log_n[rows - ones[x] - ones[y] + both + 1]
            differing = n_log_n[ones[x] - both + 1] + n_log_n[ones[y] - both + 1]
            margins = x_margins + (n_log_n[ones[y] + 2] + n_log_n[rows - ones[y] + 2])
            information[x, y] = (agreeing + differing - margins + n_log_n[rows + 4]) / (rows + 4)
