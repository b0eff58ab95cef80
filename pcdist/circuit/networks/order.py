"""Chooses the order in which variables are eliminated, which decides the size of the circuit."""

import math
import random
from collections.abc import Callable, Iterable, Sequence
from heapq import heapify, heappop, heappush
from itertools import combinations
from typing import NamedTuple

MOST_CELLS = 2**25
"""Each takes eight bytes while the network is compiled, whether it is possible or not."""
RETRIES = 16
"""The greedy order hangs on how ties are broken. So many tries take a third off the cells of `andes`."""
FEW_CELLS, FEW_CELLS_PER_VARIABLE = 2**17, 500
"""Below either, the retries would cost about as much as they can save."""
MOST_POSSIBLE_CELLS = 2**23
"""Only cells of positive probability enter the circuit. Comparing two of this size takes several gigabytes."""
HOPELESS_CELLS = 10**9
_MOST_NEIGHBOURS = 29
"""More than these make a hopeless table, so their pairs are not worth counting."""


class Elimination(NamedTuple):
    contexts: dict[int, tuple[int, ...]]
    """The variables in order, each with its neighbours at that time, sorted. They are all eliminated later."""
    cells: int
    """Of all tables over a variable and its context. The count, and the order, stop past `HOPELESS_CELLS`."""


def elimination(sizes: Sequence[int], scopes: Iterable[Sequence[int]]) -> Elimination:
    """The best of some greedy orders, for factors over `scopes` and variables with `sizes` values."""
    neighbours: list[set[int]] = [set() for _ in sizes]
    for scope in scopes:
        for variable in scope:
            neighbours[variable].update(other for other in scope if other != variable)
    orders = []
    for link_cost in (lambda a, b: 1, lambda a, b: sizes[a] * sizes[b], lambda a, b: 0):
        orders.append(_greedy(sizes, [set(each) for each in neighbours], link_cost))
        if orders[0].cells >= HOPELESS_CELLS:
            break
    if max(FEW_CELLS, FEW_CELLS_PER_VARIABLE * len(sizes)) < min(order.cells for order in orders) < HOPELESS_CELLS:
        for seed in range(RETRIES):
            orders.append(_greedy(sizes, [set(each) for each in neighbours], _random_costs(len(sizes), seed)))
    return min(orders, key=lambda order: order.cells)


def _random_costs(variables: int, seed: int) -> Callable[[int, int], int]:
    """Whole numbers from a generator that Python keeps stable, so that a file has one id everywhere."""
    generator = random.Random(seed)
    weights = [int(50 + 100 * generator.random()) for _ in range(variables)]
    return lambda a, b: weights[a] * weights[b]


def _greedy(sizes: Sequence[int], neighbours: list[set[int]], link_cost: Callable[[int, int], int]) -> Elimination:
    """Take the variable whose neighbours are cheapest to link up, and of those the one with the smallest table."""

    def missing_links(variable: int) -> list[tuple[int, int]]:
        return [(a, b) for a, b in combinations(neighbours[variable], 2) if b not in neighbours[a]]

    def score(variable: int) -> tuple[float, int, int]:
        if len(neighbours[variable]) > _MOST_NEIGHBOURS:
            return math.inf, HOPELESS_CELLS, variable
        table = sizes[variable] * math.prod(sizes[other] for other in neighbours[variable])
        return sum(link_cost(*link) for link in missing_links(variable)), table, variable

    scores = {variable: score(variable) for variable in range(len(sizes))}
    heapify(waiting := list(scores.values()))
    contexts, cells = {}, 0
    while scores:
        _, table, variable = entry = heappop(waiting)
        if scores.get(variable) != entry:
            continue
        if (cells := cells + table) >= HOPELESS_CELLS:
            break
        del scores[variable]
        contexts[variable], changed = tuple(sorted(neighbours[variable])), set(neighbours[variable])
        for a, b in missing_links(variable):
            changed |= neighbours[a] & neighbours[b]
            neighbours[a].add(b)
            neighbours[b].add(a)
        for other in contexts[variable]:
            neighbours[other].remove(variable)
        for other in changed - {variable}:
            scores[other] = score(other)
            heappush(waiting, scores[other])
    return Elimination(contexts, cells)
