"""The divergences that a pairing gives exactly, in time linear in its size."""

import math

import numpy as np

from pcdist.circuit.builder import CircuitBuilder
from pcdist.circuit.circuit import SUM, Circuit, Floats
from pcdist.circuit.pairing import totals
from pcdist.circuit.pairing.pairs import LARGEST_PAIRING, Pairing, is_deterministic, pair
from pcdist.circuit.pairing.stretches import log_masses, mean_log_densities
from pcdist.distance.overlapping.normals import STANDARD, as_normal, independent_factors, is_normal
from pcdist.distance.spectrum.fourier import transform
from pcdist.distance.spectrum.terms import spectrum_of
from pcdist.queries.product import log_inner_product

# Beyond this period and this frequency, the series of Jensen-Shannon has nothing above 1e-15.
PERIOD, FREQUENCIES = 80.0, 160


def paired_values(p: Circuit, q: Circuit) -> dict[str, float]:
    """Squared L2 for circuits that pair, the entropy of a deterministic one, and for two such all the rest."""
    if p.covariances or q.covariances:
        return _of_two_gaussians(p, q)
    deterministic = is_deterministic(p), is_deterministic(q)
    largest = LARGEST_PAIRING if all(deterministic) else LARGEST_PAIRING // 4
    own = pair(p, p, largest), pair(q, q, largest)
    values = {
        name: -totals.mean(pairing.shape, *_log_masses_and_densities(pairing)[:2])
        for name, pairing, known in zip(("entropy_p", "entropy_q"), own, deterministic, strict=True)
        if pairing and known
    }
    if not (own[0] and own[1] and (both := pair(p, q, largest))):
        return values
    values["squared_l2"] = _squared_l2(*(log_inner_product(pairing) for pairing in (own[0], both, own[1])))
    if all(deterministic):
        swapped = both._replace(p_piece=both.q_piece, q_piece=both.p_piece)
        values |= {"kl": _kl(both, own[0]), "reverse_kl": _kl(swapped, own[1]), **_from_transform(both)}
        values["cross_entropy"] = values["entropy_p"] + values["kl"]
        values["reverse_cross_entropy"] = values["entropy_q"] + values["reverse_kl"]
    return values


def _of_two_gaussians(p: Circuit, q: Circuit) -> dict[str, float]:
    """Both become products in other coordinates. Mixtures of multivariate Gaussians have no closed forms."""
    members = [
        (side.root,) if side.root in side.covariances else tuple(side.children(side.root)) for side in (p, q)
    ]
    mixed = SUM in (p.graph.kind[-1], q.graph.kind[-1])
    if mixed or not all(
        is_normal(side, node) for side, nodes in zip((p, q), members, strict=True) for node in nodes
    ):
        return {}
    normal, other = map(as_normal, (p, q), members)
    products = []
    for pieces in ([STANDARD] * len(p.variables), independent_factors(normal, other)):
        builder = CircuitBuilder(p.variables)
        leaves = [builder.leaf(each.name, (), [piece]) for each, piece in zip(p.variables, pieces, strict=True)]
        products.append(builder.build(builder.product(leaves)))
    values, log_stretch = paired_values(*products), float(np.log(np.diag(normal.whitening())).sum())
    with np.errstate(over="ignore"):
        values["squared_l2"] *= float(np.exp(log_stretch)) if values["squared_l2"] else 0.0
    return values | {name: value - log_stretch for name, value in values.items() if "entropy" in name}


def _log_masses_and_densities(pairing: Pairing) -> tuple[Floats, Floats, Floats]:
    """For each term: its log mass under p, and the means there of log p and of log q."""
    pieces, (lower, upper) = pairing.pieces, pairing.ends()
    masses, own, other = (
        np.log(pieces.mass[side]) for side in (pairing.p_piece, pairing.p_piece, pairing.q_piece)
    )
    wide = lower < upper
    left, right, stretch = pairing.p_piece[wide], pairing.q_piece[wide], (lower[wide], upper[wide])
    masses[wide] = log_masses(pieces, left, *stretch)
    own[wide], other[wide] = (mean_log_densities(pieces, side, left, *stretch) for side in (left, right))
    return masses, own, other


def _kl(both: Pairing, p_alone: Pairing) -> float:
    """Infinite if the pairing misses any cell of p. Cells are counted, since a mass can be too small to show."""
    ends = np.unique(np.concatenate([both.pieces.lower, both.pieces.upper]))
    cells = [
        totals.count(pairing.shape, np.maximum(np.diff(np.searchsorted(ends, pairing.ends()), axis=0)[0], 1))
        for pairing in (both, p_alone)
    ]
    if cells[0] < cells[1]:
        return math.inf
    masses, own, other = _log_masses_and_densities(both)
    return totals.mean(both.shape, masses, own - other)


def _from_transform(both: Pairing) -> dict[str, float]:
    """The integral of √(pq) is φ(0). Jensen-Shannon is log 2 − ½ ∫ φ(t) sech(πt) / (½ + 2t²) dt."""
    step = 2 * math.pi / PERIOD
    values, frequencies = transform(*spectrum_of(both), step, FREQUENCIES), np.arange(FREQUENCIES) * step
    series = values / np.cosh(np.pi * frequencies) / (0.5 + 2 * frequencies**2)
    return {
        "bhattacharyya_coefficient": values[0],
        "jensen_shannon": math.log(2) - step * (series.sum() - series[0] / 2),
    }


def _squared_l2(p_squared: float, mixed: float, q_squared: float) -> float:
    """From the logs of three integrals, which may be far past the range of a float."""
    largest = max(p_squared, q_squared)
    rest = math.exp(p_squared - largest) + math.exp(q_squared - largest) - 2 * math.exp(mixed - largest)
    with np.errstate(over="ignore"):
        return float(np.exp(largest + math.log(rest))) if rest > 0 else 0.0
