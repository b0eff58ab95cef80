"""Pooled rows in the units that are permuted, and those units in bundles."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from pcdist.circuit.circuit import Floats, Integers
from pcdist.logs.pool import renumbered
from pcdist.table.table import starts_of

BUNDLES = 500
"""Permuting about this many bundles of units shows as much as permuting the units, however many those are."""
_SMALLEST_BUNDLE, _AMPLE_BUNDLES = 4, 100
"""A bundle has at least four units, as long as that leaves each table a hundred bundles."""
_NO_BUNDLE = -1


@dataclass(frozen=True)
class Units:
    rows: Integers
    """The rows in use, by unit. Those of p come first."""
    unit: Integers
    """Of each, counted from 0."""
    bundle: Integers
    """Of each: the units that are permuted together."""
    first_of_q: int
    """The number of q's first row."""

    @property
    def in_q(self) -> NDArray[np.bool_]:
        return self.rows >= self.first_of_q

    @property
    def bundle_in_q(self) -> NDArray[np.bool_]:
        return self.in_q[starts_of(self.bundle)]

    @property
    def counts(self) -> tuple[int, int]:
        """How many units p and q have."""
        unit_in_q = self.in_q[starts_of(self.unit)]
        return int((~unit_in_q).sum()), int(unit_in_q.sum())

    def take(self, chosen: NDArray[np.bool_] | Integers) -> Self:
        unit, bundle = renumbered(self.unit[chosen]), renumbered(self.bundle[chosen])
        return replace(self, rows=self.rows[chosen], unit=unit, bundle=bundle)

    def sample(self, most: float, generator: np.random.Generator) -> NDArray[np.bool_]:
        """Chooses about `most` rows of each table, or all."""
        rows_of_own_table = np.bincount(self.in_q, minlength=2)[self.in_q.astype(int)]
        return generator.random(len(self.rows)) * rows_of_own_table < most

    def thinned(self, most: float, generator: np.random.Generator) -> Self:
        return self.take(self.sample(most, generator))

    def bundled(self, generator: np.random.Generator, *, in_order: bool) -> Self:
        """Consecutive units share a bundle, so that a dependence too faint to see does no harm either.

        Bundles are equally large, which leaves a few units out, and so does a table that dwarfs the other.
        """
        counts = self.counts
        wanted_size = max(sum(counts) // BUNDLES, _SMALLEST_BUNDLE)
        size = max(min(wanted_size, min(counts) // _AMPLE_BUNDLES), 1)
        bundle_of_unit = np.full(sum(counts), _NO_BUNDLE)
        for first, count in zip((0, counts[0]), counts, strict=True):
            order = np.arange(count) if in_order else generator.permutation(count)
            kept = np.sort(generator.permutation(count // size)[: 4 * BUNDLES])[:, None]
            members = order[size * kept + np.arange(size)]
            bundle_of_unit[first + members] = first + kept
        bundle = bundle_of_unit[self.unit]
        by_bundle = np.argsort(bundle, kind="stable")
        return replace(self, bundle=bundle).take(by_bundle[bundle[by_bundle] != _NO_BUNDLE])


class View(NamedTuple):
    """Some columns, and the units that are fair to them."""

    columns: Integers
    units: Units
    effective_size: float
    """How many independent values a unit holds at least."""
    of_row: Integers
    """The unit of every row, also in a gap and where `given` does not hold."""


def random_ranks(in_q: NDArray[np.bool_], generator: np.random.Generator) -> Floats:
    """Each bundle's place in a random order of its own table, from 0 to 1."""
    ranks = np.empty(len(in_q))
    for side in (in_q, ~in_q):
        ranks[side] = generator.permutation(side.sum()) / side.sum()
    return ranks
