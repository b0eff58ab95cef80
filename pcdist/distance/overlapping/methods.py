"""Sets up the bounds for a pair of circuits whose parts overlap."""

import math

import numpy as np

from pcdist.circuit.circuit import Circuit
from pcdist.distance.bounds import ROUNDING
from pcdist.distance.overlapping.cells import Bins
from pcdist.distance.overlapping.lattice import Lattice
from pcdist.distance.overlapping.matching import Matching
from pcdist.distance.overlapping.merging import Merging
from pcdist.distance.overlapping.normals import as_normal, is_normal
from pcdist.distance.overlapping.regions import common_regions
from pcdist.distance.overlapping.separation import visible_excess
from pcdist.distance.resolution import tail_error
from pcdist.distance.spectrum.refinement import SpectrumL1
from pcdist.runtime.pausing import Steps, pausable

LOOSENESS = 0.004
"""An upper bound that cannot close the interval is worked out to this share of its size."""
LATTICE_VARIABLES, CORRELATED_LATTICE_VARIABLES, LATTICE_GAUSSIANS = 5, 8, 256
"""In a second, the lattice's lower bound reaches 94% of L1 in 5 variables and 65% in 8. Without correlations,
merging does better than that."""


class OverlappingBounds:
    """Of a `comparable` pair. A method that does not apply is None."""

    def __init__(self, p: Circuit, q: Circuit) -> None:
        self._p, self._q, self._regions, self._bins = p, q, common_regions(p, q), Bins(p, q)

    @pausable
    def upper(self, tolerance: float) -> Steps[tuple[SpectrumL1, float] | None]:
        """L1 with matched choices visible, and by how much that may exceed the true one."""
        p, q, regions = self._p, self._q, self._regions
        if not regions:
            return None
        matching = Matching(p, q, regions, self._bins)
        yield from matching.match()
        if not (pairing := (yield from matching.pairing())):
            return None
        whole, mixing = next(iter(regions)), [scope for scope, region in regions.items() if region.mixes]
        excess = math.inf if mixing else 0.0
        if mixing == [whole]:
            excess = yield from visible_excess(p, q, regions[whole], matching.choices(whole, 0, 0))
        size = math.sqrt(max(2 - 2 * matching.likeness, 1e-15))
        room = tolerance - excess - 2 * (tail_error(p) + tail_error(q))
        width = max(room, min(excess / 4, LOOSENESS * size), tolerance / 4)
        return SpectrumL1(pairing, width, work_limit_seconds=0.0), excess + ROUNDING

    def lower(self) -> Merging | None:
        return Merging(self._p, self._q, self._regions, self._bins) if self._regions else None

    def lattice(self) -> Lattice | None:
        """For mixtures of whole Gaussians in a few variables."""
        most = CORRELATED_LATTICE_VARIABLES if self._p.covariances or self._q.covariances else LATTICE_VARIABLES
        if not self._regions or not 2 <= len(self._p.variables) <= most:
            return None
        p, q = next(iter(self._regions.values())).sides
        terms = [(circuit, term) for circuit, side in ((self._p, p), (self._q, q)) for term in side.terms]
        if len(terms) > LATTICE_GAUSSIANS or not all(is_normal(own, node) for own, term in terms for node in term):
            return None
        return Lattice([as_normal(*each) for each in terms], np.append(p.weights[0], -q.weights[0]))
