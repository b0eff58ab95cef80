"""The ratio spectrum of a pairing, held as the masses of its terms and never multiplied out."""

from typing import NamedTuple

import numpy as np

from pcdist.circuit.circuit import Floats
from pcdist.circuit.pairing.joint import Pieces
from pcdist.circuit.pairing.pairs import Pairing, Shape
from pcdist.circuit.pairing.states import Indices
from pcdist.circuit.pairing.stretches import log_masses
from pcdist.distance.spectrum.curves import Curves, curves_of, log_ratio_range
from pcdist.runtime.kernel import inner_kernel
from pcdist.runtime.threads import parallel_map

BLOCK_TERMS = 2**15
"""The logarithms of so many stay in the cache, and take no fresh memory."""


class Spectrum(NamedTuple):
    """A node's atoms are those of its terms. A term's are its own masses times one atom of each factor."""

    shape: Shape
    p: Floats
    q: Floats
    low: Floats
    high: Floats
    """The range of each term's own log ratio. It is one number, unless the term is a curve."""
    curve: Indices
    """Each term's index into the curves, or -1."""


def spectrum_of(pairing: Pairing) -> tuple[Spectrum, Curves]:
    pieces = pairing.pieces
    p, q, low = (np.empty(len(pairing.p_piece)) for _ in range(3))

    def fill(block: slice) -> None:
        _flat_masses(pieces, pairing.p_piece[block], pairing.q_piece[block], p[block], q[block])
        np.subtract(np.log(p[block]), np.log(q[block]), out=low[block])

    parallel_map(fill, [slice(first, first + BLOCK_TERMS) for first in range(0, len(p), BLOCK_TERMS)])
    high, curve = low, np.full(len(p), -1, np.int32)
    if not pieces.scale.any():
        return Spectrum(pairing.shape, p, q, low, high, curve), Curves(*np.empty((len(Curves._fields), 0)))
    terms = np.flatnonzero(pieces.scale[pairing.p_piece] + pieces.scale[pairing.q_piece])
    left, right = pairing.p_piece[terms], pairing.q_piece[terms]
    lower, upper = (ends[terms] for ends in pairing.ends())
    log_p, log_q = (log_masses(pieces, side, lower, upper) for side in (left, right))
    p[terms], q[terms], low[terms] = np.exp(log_p), np.exp(log_q), log_p - log_q
    # Two Gaussians of one shape have a constant ratio, like two flat pieces.
    bent = (pieces.scale[left] != pieces.scale[right]) | (pieces.location[left] != pieces.location[right])
    curves = curves_of(pieces, left[bent], right[bent], lower[bent], upper[bent])
    curve[terms[bent]] = np.arange(bent.sum())
    high = low.copy()
    low[terms[bent]], high[terms[bent]] = log_ratio_range(curves)
    return Spectrum(pairing.shape, p, q, low, high, curve), curves


@inner_kernel
def _flat_masses(pieces: Pieces, p_piece: Indices, q_piece: Indices, p: Floats, q: Floats) -> None:
    """A flat interval gives the share of its mass that lies in the common stretch. None underflows to 0."""
    for term in range(len(p)):
        left, right = p_piece[term], q_piece[term]
        p[term], q[term] = pieces.mass[left], pieces.mass[right]
        width = min(pieces.upper[left], pieces.upper[right]) - max(pieces.lower[left], pieces.lower[right])
        if 0 < width < np.inf:
            p[term] = max(p[term] * (width / (pieces.upper[left] - pieces.lower[left])), 5e-324)
            q[term] = max(q[term] * (width / (pieces.upper[right] - pieces.lower[right])), 5e-324)
