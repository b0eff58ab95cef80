"""Log-likelihoods by circuit flows.

In a deterministic circuit a row takes one edge of each sum that it reaches, so its log-likelihood is the sum of
those edges' log weights. Which edges it takes does not depend on the weights: with F the rows-by-parameters
matrix of bits, all the components of a mixture on one structure are evaluated by the one product F · log Θ.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcdist.circuit.circuit import LEAF, Circuit, Floats, Integers, derived
from pcdist.circuit.flows import kernels
from pcdist.circuit.flows.kernels import BLOCK_ROWS, LANES, WORDS
from pcdist.circuit.flows.structure import choice_sizes, separated, wiring

MAX_MEAN_VALUES = 16
"""Every value of every variable is tested on every row, which pays only while they are few."""
CHUNK_BYTES = 2**20
"""Rows are taken in chunks whose flows fit in the cache."""

Rows = NDArray[np.float64 | np.bool_]


class Flows(NamedTuple):
    bits: Integers
    """[block, parameter, word]: the rows that take each parameter's edge."""
    possible: NDArray[np.bool_]
    """For each row: its probability is not 0."""
    forked: NDArray[np.bool_]
    """For each row: it takes two edges of one sum, so the circuit is not deterministic."""

    def row_sums(self, by_parameter: Floats) -> Floats:
        """F · by_parameter, for a matrix that has been `padded`."""
        by_row = np.zeros((len(self.possible), by_parameter.shape[1]))
        kernels.multiply(self.bits, by_parameter, by_row, False)
        return by_row

    def parameter_sums(self, by_row: Floats) -> Floats:
        """Fᵀ · by_row."""
        wide = padded(by_row)
        by_parameter = np.zeros((self.bits.shape[1], wide.shape[1]))
        kernels.multiply(self.bits, by_parameter, wide, True)
        return by_parameter[:, : by_row.shape[1]]


def padded(matrix: Floats) -> Floats:
    """A contiguous copy, with columns of zeros up to a width that the kernel takes."""
    rows, width = matrix.shape
    wide = np.zeros((rows, width if width == 1 else -(-width // LANES) * LANES))
    wide[:, :width] = matrix
    return wide


def flows(structure: Circuit, rows: Rows) -> Flows:
    """Send complete rows through a circuit whose leaves have only points."""
    wired, values = wiring(structure), np.require(rows, np.float64, ["C", "W"])
    blocks = -(-len(rows) // BLOCK_ROWS)
    accepted, reaching = np.zeros((2, len(wired.variable) + structure.nodes, WORDS), np.int64)
    bits = np.zeros((blocks, choice_sizes(structure).sum(), WORDS), np.int64)
    possible, forked = np.zeros((2, blocks, WORDS), np.int64)
    for block in range(blocks):
        kernels.indicate(wired, values, block * BLOCK_ROWS, accepted)
        kernels.accept(wired, accepted)
        kernels.descend(wired, accepted, reaching, bits[block], forked[block])
        possible[block] = accepted[-1]
    return Flows(bits, _unpacked(possible, len(rows)), _unpacked(forked, len(rows)))


def mixed(log_likelihoods: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """From the components' finite log-likelihoods: the mixture's, and each component's part in each row."""
    parts = log_likelihoods[:, : len(shares)] + np.log(shares)
    largest = parts.max(axis=1, keepdims=True)
    parts -= largest
    np.exp(parts, out=parts)
    total = parts.sum(axis=1, keepdims=True)
    parts /= total
    return (largest + np.log(total))[:, 0], parts


def is_discrete(circuit: Circuit) -> bool:
    return all(variable.kind != "continuous" for variable in circuit.variables)


@derived
def flow_evaluator(circuit: Circuit) -> Callable[[Floats], Floats] | None:
    """A function from rows to their log-probabilities, or None for a circuit that flows do not suit.

    It gives NaN for a row that flows cannot answer: one with a NaN, or one that two children of a sum accept.
    So it is never wrong, although determinism is hard to decide for a whole circuit.
    """
    leaves = np.count_nonzero(circuit.graph.kind == LEAF)
    if not is_discrete(circuit) or len(circuit.points.value) > MAX_MEAN_VALUES * leaves:
        return None
    structure, weights, shares = separated(circuit)
    if len(wiring(structure).variable) > MAX_MEAN_VALUES * len(circuit.variables):
        return None
    log_weights = padded(np.log(weights))
    block_bytes = 8 * (WORDS * len(weights) + BLOCK_ROWS * log_weights.shape[1])
    step = BLOCK_ROWS * max(1, CHUNK_BYTES // block_bytes)

    def log_likelihoods(rows: Floats) -> Floats:
        answers = np.empty(len(rows))
        for first in range(0, len(rows), step):
            chunk, answer = rows[first : first + step], answers[first : first + step]
            routed = flows(structure, chunk)
            sums = routed.row_sums(log_weights)
            answer[:] = sums[:, 0] if len(shares) == 1 else mixed(sums, shares)[0]
            answer[~routed.possible] = -np.inf
            answer[routed.forked] = np.nan
            # No indicator accepts a NaN, so only the rows that seem impossible can have one.
            refused = np.flatnonzero(~routed.possible)
            answer[refused[np.isnan(chunk[refused]).any(axis=1)]] = np.nan
        return answers

    return None if flows(structure, _probe(structure)).forked.any() else log_likelihoods


def _probe(circuit: Circuit) -> Floats:
    """Rows of the variables' values, at random. Most circuits that are not deterministic show it on these."""
    wired = wiring(circuit)
    bounds = np.searchsorted(wired.variable, np.arange(len(circuit.variables) + 1))
    return wired.value[np.random.default_rng(0).integers(bounds[:-1], bounds[1:], (64, len(circuit.variables)))]


def _unpacked(words: Integers, count: int) -> NDArray[np.bool_]:
    octets = words.astype("<i8", copy=False).view(np.uint8)
    return np.unpackbits(octets, count=count, bitorder="little").view(np.bool_)
