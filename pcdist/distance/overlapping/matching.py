"""An upper bound on L1: match the children of the two circuits' sums, and make each choice a visible variable.

Seeing more can only tell p from q better. What is seen then is deterministic, so the result is a pairing, and
its spectrum gives the bound.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from pcdist.circuit.circuit import Circuit, Floats, Integers
from pcdist.circuit.leaves import Interval, Leaf
from pcdist.circuit.pairing.joint import Pieces
from pcdist.circuit.pairing.pairs import Pairing, Shape
from pcdist.distance.overlapping.cells import Bins
from pcdist.distance.overlapping.normals import STANDARD, as_normal, independent_factors, normal_likeness
from pcdist.distance.overlapping.regions import ScopeRegion, TermGroup
from pcdist.distance.overlapping.transport import transport
from pcdist.runtime.pausing import Steps

MOST_SHARES = 2**20
"""Up to this many in all, each two sums get a matching of their own. Beyond, a region's sums share one."""
SHARES_PER_MATCHING = 40
MOST_TERMS = 150_000


class Choice(NamedTuple):
    """A term of p and one of q, with the share of the weight that each gives to this pair."""

    p: int
    q: int
    alpha: float
    beta: float


class _Matched(NamedTuple):
    likeness: Floats
    """[bundle of p, bundle of q]: their Bhattacharyya coefficient, with the choices visible."""
    group: Integers
    """[term of p, term of q]: the group that holds both, or -1 if they have nothing in common."""
    shares: tuple[Floats, Floats] | None
    """α and β for each two bundles or, as parts of each term's weight, for all of them."""


class Matching:
    def __init__(self, p: Circuit, q: Circuit, regions: dict[int, ScopeRegion], bins: Bins) -> None:
        self._p, self._q, self._regions, self._bins = p, q, regions, bins
        self._root = next(iter(regions))
        sizes = [[side.weights for side in region.sides] for region in regions.values() if region.mixes]
        shares = sum(p.size * q.size + SHARES_PER_MATCHING * len(p) * len(q) for p, q in sizes)
        self._each_own = shares <= MOST_SHARES
        self._matched: dict[int, _Matched] = {}

    def match(self) -> Steps[None]:
        """This comes first."""
        for scope in reversed(self._regions):
            self._matched[scope] = yield from self._match(scope)
            yield

    @property
    def likeness(self) -> float:
        return float(self._matched[self._root].likeness[0, 0])

    def choices(self, scope: int, p: int, q: int) -> list[Choice]:
        """Of two bundles."""
        _, group, shares = self._matched[scope]
        if shares is None:
            return [Choice(p, q, 1.0, 1.0)] if group[p, q] >= 0 else []
        if self._each_own:
            alpha, beta = shares[0][p, q], shares[1][p, q]
        else:
            sides = self._regions[scope].sides
            alpha, beta = shares[0] * sides[0].weights[p, :, None], shares[1] * sides[1].weights[q]
        p_terms, q_terms = places = np.nonzero((alpha > 0) & (beta > 0) & (group >= 0))
        columns = p_terms.tolist(), q_terms.tolist(), alpha[places].tolist(), beta[places].tolist()
        return list(map(Choice, *columns))

    def pairing(self) -> Steps[Pairing | None]:
        """None if it would be too large. The pairs are found downwards, and then written upwards."""
        wanted: dict[int, dict[tuple[int, int], list[Choice]]] = defaultdict(dict, {self._root: {(0, 0): []}})
        halves: dict[int, dict[tuple[int, int], list[tuple[int, int, int]]]] = {}
        terms = 0
        for scope in self._regions:
            yield
            for bundles, choices in wanted[scope].items():
                choices += self.choices(scope, *bundles)
                if (terms := terms + len(choices)) > MOST_TERMS:
                    return None
            pairs = dict.fromkeys((each.p, each.q) for choices in wanted[scope].values() for each in choices)
            halves[scope] = {pair: self._halves(scope, *pair) for pair in pairs}
            for half, p, q in chain.from_iterable(halves[scope].values()):
                wanted[half].setdefault((p, q), [])
        written, nodes = _WrittenNodes(), dict[tuple[int, int, int], int | None]()
        for scope in reversed(self._regions):
            yield
            factors = {
                pair: [nodes[half] for half in below] or self._write_leaves(written, scope, *pair)
                for pair, below in halves[scope].items()
            }
            for bundles, choices in wanted[scope].items():
                edges = [_edge(each.alpha, each.beta, factors[each.p, each.q]) for each in choices]
                nodes[scope, *bundles] = written.node(edges)
        return written.pairing(nodes[self._root, 0, 0])

    def _halves(self, scope: int, p_term: int, q_term: int) -> list[tuple[int, int, int]]:
        group = self._regions[scope].groups[self._matched[scope].group[p_term, q_term]]
        p, q = group.terms[0].searchsorted(p_term), group.terms[1].searchsorted(q_term)
        return [(half.scope, int(half.bundles[0][p]), int(half.bundles[1][q])) for half in group.halves]

    def _write_leaves(self, written: "_WrittenNodes", scope: int, p_term: int, q_term: int) -> list[int | None]:
        sides = self._regions[scope].sides
        p, q = sides[0].terms[p_term], sides[1].terms[q_term]
        if scope.bit_count() == 1:
            return [written.node(list(_common_pieces(self._p.leaf(p[0]), self._q.leaf(q[0]))))]
        apart = independent_factors(as_normal(self._p, p), as_normal(self._q, q))
        return [written.node([(STANDARD, piece, ())]) for piece in apart]

    def _match(self, scope: int) -> Steps[_Matched]:
        region = self._regions[scope]
        p, q = (side.weights for side in region.sides)
        likeness, group_of = np.zeros((p.shape[1], q.shape[1])), np.full((p.shape[1], q.shape[1]), -1)
        for number, group in enumerate(region.groups):
            block = np.ix_(*group.terms)
            likeness[block], group_of[block] = (yield from self._likeness(scope, group)), number
        group_of[likeness == 0] = -1
        if not region.mixes:
            return _Matched(likeness, group_of, None)
        if self._each_own:
            alpha, beta = yield from transport(p, q, likeness)
            return _Matched((np.sqrt(alpha * beta) * likeness).sum(axis=(2, 3)), group_of, (alpha, beta))
        means = p.mean(axis=0, keepdims=True) + 1e-300, q.mean(axis=0, keepdims=True) + 1e-300
        alpha, beta = (each[0, 0] for each in (yield from transport(*means, likeness)))
        alpha, beta = alpha / means[0].T, beta / means[1]
        return _Matched(np.sqrt(p) @ (np.sqrt(alpha * beta) * likeness) @ np.sqrt(q).T, group_of, (alpha, beta))

    def _likeness(self, scope: int, group: TermGroup) -> Steps[Floats]:
        if group.halves:
            left, right = (self._matched[half.scope].likeness[np.ix_(*half.bundles)] for half in group.halves)
            return left * right
        sides = self._regions[scope].sides
        p, q = ([side.terms[at] for at in own] for side, own in zip(sides, group.terms, strict=True))
        if scope.bit_count() == 1:
            return np.sqrt(self._bins.masses(0, p)).T @ np.sqrt(self._bins.masses(1, q))
        p_normals, q_normals = [as_normal(self._p, term) for term in p], [as_normal(self._q, term) for term in q]
        return (yield from normal_likeness(p_normals, q_normals))


_Term = tuple[Interval, Interval, Sequence[int | None]]
"""A piece of p, one of q, and the factors. A factor that is None has no mass."""


def _edge(alpha: float, beta: float, factors: Sequence[int | None], place: float = 0.0) -> _Term:
    return Interval(place, place, alpha), Interval(place, place, beta), factors


def _common_pieces(p: Leaf, q: Leaf) -> Iterator[_Term]:
    masses = dict(q.points)
    yield from (_edge(mass, masses[value], (), value) for value, mass in p.points if value in masses)
    left = right = 0
    while left < len(p.intervals) and right < len(q.intervals):
        one, other = p.intervals[left], q.intervals[right]
        if max(one.lower, other.lower) < min(one.upper, other.upper):
            yield one, other, ()
        left, right = left + (one.upper <= other.upper), right + (other.upper <= one.upper)


class _WrittenNodes:
    """The nodes of a pairing, children first."""

    def __init__(self) -> None:
        self._terms: list[_Term] = []
        self._start = [0]

    def node(self, terms: list[_Term]) -> int | None:
        self._terms += [term for term in terms if None not in term[2]]
        if len(self._terms) == self._start[-1]:
            return None
        self._start.append(len(self._terms))
        return len(self._start) - 2

    def pairing(self, root: int | None) -> Pairing | None:
        if self.node([_edge(1.0, 1.0, [root])]) is None:
            return None
        p, q, factors = zip(*self._terms, strict=True)
        lower, upper, mass, location, scale, closed = np.array(p + q).T.copy()
        factor_start, all_factors = np.cumsum([0, *map(len, factors)]), list(chain.from_iterable(factors))
        shape = Shape(*(np.array(each, np.int32) for each in (self._start, factor_start, all_factors)))
        terms = np.arange(len(p), dtype=np.int32)
        pieces = Pieces(mass, lower, upper, location, scale, closed.astype(np.int64))
        return Pairing(shape, np.full(len(self._start) - 1, -1, np.int32), terms, terms + len(p), pieces)
