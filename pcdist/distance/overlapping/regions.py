"""Two circuits laid over the same regions: sets of variables that both split in the same way.

In a region, each circuit has *bundles*: products of nodes that together cover it. A bundle is a mixture of
*terms*, which are bundles without a sum over the whole region. A term is a bundle of each half of the region.
"""

from collections import defaultdict
from heapq import heappop, heappush
from itertools import accumulate, product
from typing import NamedTuple

import numpy as np

from pcdist.circuit.circuit import LEAF, PRODUCT, SUM, Circuit, Floats, Integers
from pcdist.circuit.scopes import scopes
from pcdist.distance.overlapping.normals import is_normal
from pcdist.runtime.pausing import Steps, pausable

Bundle = tuple[int, ...]

MOST_STEPS = 1_000_000
"""About half a second."""
STEPS_PER_GROUP = 50
TERM_PAIRS_PER_STEP = 16
"""Matching keeps a few numbers for each pair of terms."""
MOST_TERMS = 1024


class RegionSide(NamedTuple):
    terms: list[Bundle]
    weights: Floats
    """[bundle, term]."""


class Half(NamedTuple):
    scope: int
    bundles: list[Integers]
    """For p and for q: the bundle that each of the group's terms has there."""


class TermGroup(NamedTuple):
    """Terms of p and of q that split alike. Without halves, they are leaves or Gaussians."""

    terms: list[Integers]
    halves: list[Half]


class ScopeRegion(NamedTuple):
    sides: list[RegionSide]
    groups: list[TermGroup]
    mixes: bool
    """Whether any bundle is a sum."""


@pausable
def common_regions(p: Circuit, q: Circuit) -> Steps[dict[int, ScopeRegion] | None]:
    """By scope, the whole first and each before its halves. None for circuits that are too wide or too large."""
    readers, whole = [_RegionReader(p), _RegionReader(q)], (1 << len(p.variables)) - 1
    wanted: dict[int, list[dict[Bundle, int]]] = {whole: [{each.members(each.root): 0} for each in readers]}
    regions, waiting = {}, [(0, whole)]
    while waiting:
        yield
        scope = heappop(waiting)[1]
        bundles = wanted.pop(scope)
        mixtures = [[reader.terms(each) for each in own] for reader, own in zip(readers, bundles, strict=True)]
        terms = [list(dict.fromkeys(term for mixture in own for term in mixture)) for own in mixtures]
        widest = max(map(len, terms + mixtures))
        if widest > MOST_TERMS:
            return None
        groups = []
        readers[0].steps += widest**2 // TERM_PAIRS_PER_STEP
        for chosen, halves in _groups(readers, terms):
            if sum(reader.steps for reader in readers) > MOST_STEPS:
                return None
            groups.append(TermGroup(chosen, []))
            for half in halves:
                if half not in wanted:
                    wanted[half] = [{}, {}]
                    heappush(waiting, (-half.bit_count(), half))
                sides = zip(readers, terms, chosen, wanted[half], strict=True)
                numbers = [reader.numbered(own, some, known, half) for reader, own, some, known in sides]
                groups[-1].halves.append(Half(half, numbers))
        mixes = any(own != list(each) for own, each in zip(terms, bundles, strict=True))
        regions[scope] = ScopeRegion(list(map(_side, terms, mixtures)), groups, mixes)
    return regions


class _RegionReader:
    """Reads one circuit, and counts the steps that this takes."""

    def __init__(self, circuit: Circuit) -> None:
        self.circuit, self.root, self.steps = circuit, circuit.root, 0
        masks, of_node = scopes(circuit)
        self.scope, self._kind = [masks[each] for each in of_node.tolist()], circuit.graph.kind.tolist()
        for node in circuit.covariances:
            self._kind[node] = LEAF
        self._members: dict[int, Bundle] = {}

    def members(self, node: int) -> Bundle:
        """The node as a product of sums and leaves."""
        if node not in self._members:
            found, waiting = [], [node]
            while waiting:
                if self._kind[member := waiting.pop()] == PRODUCT:
                    waiting += self.circuit.children(member)
                else:
                    found.append(member)
            self._members[node] = tuple(sorted(found))
        return self._members[node]

    def terms(self, bundle: Bundle) -> dict[Bundle, float]:
        """With their weights. Sums are opened parents first, so that a shared one is opened once."""
        terms, sums = defaultdict[Bundle, float](float), defaultdict[Bundle, float](float)
        (sums if self._is_sum(bundle) else terms)[bundle] = 1.0
        while sums:
            (node,) = top = max(sums)
            share, children = sums.pop(top), self.circuit.children(node)
            self.steps += len(children)
            for child, weight in zip(map(self.members, children), self.circuit.weights(node), strict=True):
                (sums if self._is_sum(child) else terms)[child] += share * weight
        return terms

    def numbered(self, terms: list[Bundle], chosen: Integers, numbers: dict[Bundle, int], half: int) -> Integers:
        """For each chosen term, the number of its bundle in this half, which is added if it is new."""
        self.steps += STEPS_PER_GROUP + sum(len(terms[at]) for at in chosen)
        bundles = (tuple(node for node in terms[at] if self.scope[node] & half) for at in chosen)
        return np.array([numbers.setdefault(bundle, len(numbers)) for bundle in bundles])

    def _is_sum(self, bundle: Bundle) -> bool:
        return len(bundle) == 1 and self._kind[bundle[0]] == SUM


def _side(terms: list[Bundle], mixtures: list[dict[Bundle, float]]) -> RegionSide:
    weights, place = np.zeros((len(mixtures), len(terms))), {term: at for at, term in enumerate(terms)}
    for row, mixture in zip(weights, mixtures, strict=True):
        row[[place[term] for term in mixture]] = list(mixture.values())
    return RegionSide(terms, weights)


def _groups(readers: list[_RegionReader], terms: list[list[Bundle]]) -> list[tuple[list[Integers], list[int]]]:
    """All terms together if they can be split alike, and else those of each two shapes that can."""
    shapes: list[dict[frozenset[int], list[int]]] = [defaultdict(list), defaultdict(list)]
    for reader, own, by_shape in zip(readers, terms, shapes, strict=True):
        for at, term in enumerate(own):
            by_shape[frozenset(reader.scope[node] for node in term)].append(at)

    def group(chosen: list[Integers], masks: frozenset[int]) -> list[tuple[list[Integers], list[int]]]:
        if halves := _halves(masks):
            return [(chosen, halves)]
        sides = zip(readers, terms, chosen, strict=True)
        gaussian = (is_normal(each.circuit, node) for each, own, some in sides for at in some for node in own[at])
        return [(chosen, [])] if max(masks).bit_count() == len(masks) == 1 or all(gaussian) else []

    if together := group([np.arange(len(own)) for own in terms], frozenset().union(*shapes[0], *shapes[1])):
        return together
    pairs = list(product(*shapes)) if len(shapes[0]) * len(shapes[1]) <= 16 else []
    pairs = pairs or [(shape, shape) for shape in shapes[0] if shape in shapes[1]]
    return [each for p, q in pairs for each in group([np.array(shapes[0][p]), np.array(shapes[1][q])], p | q)]


def _halves(masks: frozenset[int]) -> list[int]:
    """Two scopes of about one size that cut none of the masks, if there are any."""
    parts: list[int] = []
    covered = 0
    for mask in sorted(masks):
        if mask & covered:
            mask |= sum(part for part in parts if part & mask)
            parts = [part for part in parts if not part & mask]
        parts.append(mask)
        covered |= mask
    lefts = list(accumulate(sorted(parts, key=int.bit_count)[:-1]))
    left = min(lefts, key=lambda left: abs(2 * left.bit_count() - covered.bit_count()), default=0)
    return [left, covered - left] if left else []
