"""Curves: the stretches on which a Gaussian meets another density, so that the log ratio is a quadratic."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcdist.circuit.circuit import Floats
from pcdist.circuit.gaussian import LOG_ROOT_TWO_PI, log_normal_masses, standardised
from pcdist.circuit.pairing.joint import Pieces
from pcdist.circuit.pairing.states import Indices
from pcdist.circuit.pairing.stretches import log_heights
from pcdist.distance.box_space import mass_ranges

Complexes = NDArray[np.complex128]
NODES, WEIGHTS = np.polynomial.legendre.leggauss(12)


class Curves(NamedTuple):
    """log p(u) = p_constant + p_slope × u − p_bend × u² / 2 between `lower` and `upper`, and likewise q.

    u is the variable, moved to where √(pq) peaks and scaled to its width. So nothing depends on units.
    """

    lower: Floats
    upper: Floats
    p_constant: Floats
    p_slope: Floats
    p_bend: Floats
    q_constant: Floats
    q_slope: Floats
    q_bend: Floats

    def log_ratio(self) -> tuple[Floats, Floats, Floats]:
        return self.p_constant - self.q_constant, self.p_slope - self.q_slope, self.p_bend - self.q_bend


def curves_of(pieces: Pieces, left: Indices, right: Indices, lower: Floats, upper: Floats) -> Curves:
    p_scale, q_scale = (np.where(pieces.scale[side] > 0, pieces.scale[side], np.inf) for side in (left, right))
    unit = np.minimum(p_scale, q_scale)
    pull = (unit / p_scale) ** 2 / ((unit / p_scale) ** 2 + (unit / q_scale) ** 2)
    centre = np.clip(pull * pieces.location[left] + (1 - pull) * pieces.location[right], lower, upper)
    sides = []
    for side, scale in ((left, p_scale), (right, q_scale)):
        offset = standardised(centre - pieces.location[side], scale)
        shape = np.where(np.isinf(scale), 0.0, -np.log(scale) - LOG_ROOT_TWO_PI - offset**2 / 2)
        sides += [log_heights(pieces, side) + np.log(unit) + shape, -offset * (unit / scale), (unit / scale) ** 2]
    with np.errstate(over="ignore"):
        return Curves((lower - centre) / unit, (upper - centre) / unit, *sides)


def log_ratio_range(curves: Curves) -> tuple[Floats, Floats]:
    """Without the tails in which neither side has a mass above rounding, so it is short for nearly equal ones."""
    constant, slope, bend = curves.log_ratio()
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        ends = [
            mass_ranges(curves.lower, curves.upper, own / curved, np.where(curved > 0, curved**-0.5, 0.0))
            for _, own, curved in (curves[2:5], curves[5:])
        ]
        lower, upper = np.min(ends, axis=0)[0], np.max(ends, axis=0)[1]
        vertex = np.clip(np.where(bend != 0, slope / bend, 0.0), lower, upper)
        places = np.array([lower, upper, vertex])
        values = constant + places * (slope - np.where(bend != 0, bend * places / 2, 0.0))
    unknown = np.isnan(values)
    return np.where(unknown, -np.inf, values).min(axis=0), np.where(unknown, np.inf, values).max(axis=0)


def curve_transforms(curves: Curves, frequencies: Floats) -> Complexes:
    """The integral of √(pq) exp(itr) over each curve (rows), for each frequency t (columns)."""
    middle = [(p + q)[:, None] / 2 for p, q in zip(curves[2:5], curves[5:], strict=True)]
    constant, slope, bend = (
        np.asarray(real + 1j * frequencies * ratio[:, None], np.complex128)
        for real, ratio in zip(middle, curves.log_ratio(), strict=True)
    )
    lower, upper = np.broadcast_arrays(curves.lower[:, None], curves.upper[:, None], constant.real)[:2]
    result = _closed_form(constant, slope, bend, lower, upper)
    # Where the integrand hardly changes, the closed form cancels and quadrature is right to the last digit.
    reach = np.minimum(upper - lower, 1e100)
    smooth = np.abs(slope) * reach + np.abs(bend) * reach**2 < 1
    half = reach[smooth] / 2
    places = lower[smooth] + half * (1 + NODES[:, None])
    result[smooth] = half * (
        WEIGHTS @ np.exp(constant[smooth] + places * (slope[smooth] - bend[smooth] * places / 2))
    )
    return result


def _closed_form(
    constant: Complexes, slope: Complexes, bend: Complexes, lower: Floats, upper: Floats
) -> Complexes:
    """The integral of exp(constant + slope × u − bend × u² / 2), through the Faddeeva function.

    Each end contributes the tail that leads away from the saddle point, and the saddle counts only if it
    lies between the ends. So no part is larger than the integrand.
    """
    from scipy.special import wofz  # Only Gaussian leaves pay for this import.

    root = np.sqrt(2 * bend)
    total = np.zeros(constant.shape, np.complex128)
    sides = []
    for sign, end in ((1, lower), (-1, upper)):
        side = np.sign(end)
        finite = np.abs(end) < 1e100
        place = end[finite]
        distance = (bend[finite] * place - slope[finite]) / root[finite]
        side[finite] = np.where(distance.real < 0, -1, 1)
        height = np.exp(constant[finite] + place * (slope[finite] - bend[finite] * place / 2))
        total[finite] += sign * side[finite] * height * wofz(1j * side[finite] * distance)
        sides.append(side)
    inside = sides[0] != sides[1]
    total[inside] += 2 * np.exp(constant[inside] + (slope[inside] / root[inside]) ** 2)
    return total * np.sqrt(np.pi) / root


def _crossings(curves: Curves) -> Floats:
    """Four places along each curve (columns), in order, between which p − q keeps its sign."""
    constant, slope, bend = curves.log_ratio()
    with np.errstate(divide="ignore", invalid="ignore"):
        larger = slope + np.copysign(np.sqrt(slope**2 + 2 * bend * constant), slope)
        roots = np.nan_to_num([larger / bend, -2 * constant / larger], nan=np.inf, posinf=np.inf, neginf=-np.inf)
    return np.array([curves.lower, *np.sort(np.clip(roots, curves.lower, curves.upper), axis=0), curves.upper])


def curve_overlaps(curves: Curves) -> Floats:
    """The integral of min(p, q) over each curve."""
    places = _crossings(curves)
    overlaps = np.zeros(len(curves.lower))
    for lower, upper in pairwise(places):
        kept = lower < upper
        masses = [
            _mass([row[kept] for row in side], lower[kept], upper[kept]) for side in (curves[2:5], curves[5:])
        ]
        overlaps[kept] += np.minimum(*masses)
    return overlaps


def _mass(density: list[Floats], lower: Floats, upper: Floats) -> Floats:
    constant, slope, bend = density
    log_masses = constant + np.log(upper - lower)
    bent = bend > 0
    root = np.sqrt(bend[bent])
    peak = slope[bent] / root
    probability = log_normal_masses(lower[bent], upper[bent], peak / root, 1 / root)
    log_masses[bent] = constant[bent] + peak**2 / 2 + LOG_ROOT_TWO_PI - np.log(root) + probability
    return np.exp(log_masses)
