"""Sums over everything that a pairing lists, in one pass and without multiplying it out."""

import math
from itertools import pairwise

import numpy as np

from pcdist.circuit.circuit import Floats, Integers
from pcdist.circuit.pairing.pairs import Shape
from pcdist.runtime.kernel import inner_kernel


def log_totals(shape: Shape, logs: Floats) -> Floats:
    """For each node: the log of the sum of its terms, where a term is exp(its log) times its factors."""
    return _passed(shape, logs, np.zeros(len(logs)))[:, 0]


def mean(shape: Shape, log_masses: Floats, values: Floats) -> float:
    """The mean, by mass, of a quantity to which each term on the way adds its value."""
    return float(_passed(shape, log_masses, values)[-1, 1])


def count(shape: Shape, counts: Integers) -> int:
    """Like a total, but in whole numbers of any size, so that two can be compared exactly."""
    factor, ends, own = shape.factor.tolist(), shape.factor_start.tolist(), counts.tolist()
    nodes: list[int] = []
    for first, last in pairwise(shape.start.tolist()):
        factors = ([nodes[node] for node in factor[ends[term] : ends[term + 1]]] for term in range(first, last))
        nodes.append(
            sum(math.prod(each, start=start) for each, start in zip(factors, own[first:last], strict=True))
        )
    return nodes[-1]


def _passed(shape: Shape, logs: Floats, values: Floats) -> Floats:
    nodes = np.empty((len(shape.start) - 1, 2))
    _pass(shape, logs, values, nodes)
    return nodes


@inner_kernel
def _pass(shape: Shape, logs: Floats, values: Floats, nodes: Floats) -> None:
    """Each node's log total and mean value. Sums are kept relative to the largest term so far."""
    for node in range(len(nodes)):
        largest, total, weighted = -math.inf, 0.0, 0.0
        for term in range(shape.start[node], shape.start[node + 1]):
            log, value = logs[term], values[term]
            for at in range(shape.factor_start[term], shape.factor_start[term + 1]):
                log, value = log + nodes[shape.factor[at], 0], value + nodes[shape.factor[at], 1]
            if log > largest:
                shrink = math.exp(largest - log)
                largest, total, weighted = log, total * shrink + 1, weighted * shrink + value
            elif log > -math.inf:
                total, weighted = total + math.exp(log - largest), weighted + math.exp(log - largest) * value
        nodes[node, 0], nodes[node, 1] = largest + math.log(total), weighted / max(total, 1.0)
