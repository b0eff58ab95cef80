"""Kernels that bound the integral of |p − q| over a box, and choose where to cut the box.

A density is always taken times the box's volume, so that it is in the unit of a mass and its mean over the
box is the box's mass. docs/methods.md has the argument for each bound.
"""

import math
from typing import NamedTuple

from pcdist.circuit.circuit import LEAF, PRODUCT, Floats
from pcdist.circuit.gaussian import LOG_ROOT_TWO_PI, log_normal_mass
from pcdist.distance.box_space import BothCircuits, piece_after
from pcdist.runtime.kernel import inner_kernel

P_MASS, Q_MASS, LOWER, GAP, SIGN, VARIABLE, CUT = range(7)
"""What is known of a box. Its share of L1 is from LOWER to LOWER + GAP. SIGN is 1 if p > q throughout, −1 if
that holds nowhere, and otherwise 0. VARIABLE is −1 if no cut can tell more."""
FINDINGS = 7

MASS, LOW, HIGH, ENVELOPE, SLOPE, FLOW = range(6)
"""Of a node on a box. A leaf is MASS + SLOPE × t ± rest, for t from −1 to 1 along its side, and its ENVELOPE
is MASS + |SLOPE| + rest. FLOW is the part of P(box), or of −Q(box), that passes through the node."""

TILT, ROUGHNESS, ROUGHEST, BEST_LEAF, POSITION, CONTRAST = range(6)
"""Of a variable on a box: the slope of p − q along it, and what speaks for cutting it at POSITION."""

TIE = 4e-13
"""Densities whose ratio is this near to 1 are equal: rounding alone can part them so far."""
MOST_SLOPES = 6
HOPELESS = 200.0
"""Where densities may be this many times their mean, no cut will soon settle the sign."""


class BoundsScratch(NamedTuple):
    nodes: Floats
    variables: Floats
    roots: Floats
    """MASS, LOW, HIGH and ENVELOPE of p and of q."""
    slopes: Floats


@inner_kernel
def assess(joint: BothCircuits, boxes: Floats, findings: Floats, scratch: BoundsScratch) -> None:
    """Fill in the findings for each box, which is a row of lower ends and a row of upper ends."""
    p, q = scratch.roots[0], scratch.roots[1]
    for index in range(len(boxes)):
        box, found = boxes[index], findings[index]
        _measure_leaves(joint, boxes, index, scratch.nodes)
        _ascend(joint, scratch.nodes, scratch.roots)
        found[P_MASS], found[Q_MASS], found[LOWER] = p[MASS], q[MASS], abs(p[MASS] - q[MASS])
        found[GAP], found[SIGN], found[VARIABLE], found[CUT] = 0.0, 0.0, -1.0, 0.0
        if p[LOW] > q[HIGH] * (1 + TIE):
            found[SIGN] = 1.0
        elif p[HIGH] <= q[LOW] * (1 + TIE):
            found[SIGN] = -1.0
        else:
            linear = _descend(joint, scratch.nodes, scratch.variables)
            _bound(scratch, linear, found)
            _choose_cut(joint, box, scratch, found)


@inner_kernel
def _leaf(joint: BothCircuits, leaf: int, begin: float, end: float) -> tuple[float, float, float, float, float]:
    """The leaf's MASS, LOW, HIGH, ENVELOPE and SLOPE on a side."""
    mass, low, high, reached = 0.0, math.inf, 0.0, begin
    for piece in range(piece_after(joint, leaf, begin), joint.first_piece[leaf + 1]):
        if joint.lower[piece] >= end:
            break
        lower, upper = max(joint.lower[piece], begin), min(joint.upper[piece], end)
        if joint.scale[piece] > 0:
            part, least, most, envelope, slope = _gaussian(joint, piece, lower, upper)
            if lower == begin and upper == end:
                return part, least, most, envelope, slope
        else:
            part = least = most = joint.mass[piece] * ((upper - lower) / (joint.upper[piece] - joint.lower[piece]))
        stretch = (end - begin) / (upper - lower)
        low = 0.0 if lower > reached or least == 0 else min(low, least * stretch)
        high = max(high, most * stretch) if most > 0 else high
        mass, reached = mass + part, upper
    low = 0.0 if reached < end else min(low, mass)
    return mass, low, high, max(high, 2 * mass - low), 0.0


@inner_kernel
def _gaussian(
    joint: BothCircuits, piece: int, lower: float, upper: float
) -> tuple[float, float, float, float, float]:
    """Like `_leaf`, inside one piece. f leaves its secant by at most f″ × width² / 8, and f″ = (z² − 1) f."""
    location, scale, normaliser = joint.location[piece], joint.scale[piece], joint.log_normaliser[piece]
    left, right = (lower - location) / scale, (upper - location) / scale
    width, offset = (upper - lower) / scale, normaliser + LOG_ROOT_TWO_PI
    mass = joint.mass[piece] * math.exp(log_normal_mass(lower, upper, location, scale) - normaliser)
    if mass == 0:
        return 0.0, 0.0, 0.0, 0.0, 0.0
    if width > 1e100:
        return mass, 0.0, math.inf, math.inf, 0.0
    factor = joint.mass[piece] * width
    at_left, at_right = (
        factor * math.exp(-left * left / 2 - offset),
        factor * math.exp(-right * right / 2 - offset),
    )
    nearest, farthest, high = (
        min(left * left, right * right),
        max(left * left, right * right),
        max(at_left, at_right),
    )
    if left < 0 < right:
        nearest, high = 0.0, factor * math.exp(-offset)
    bend, excess = high * width * width / 8, mass - (at_left + at_right) / 2
    rest = max(bend * max(1 - nearest, 0.0) - excess, bend * max(farthest - 1, 0.0) + excess)
    slope = (at_right - at_left) / 2
    return mass, min(at_left, at_right), max(high, mass), mass + abs(slope) + rest, slope


@inner_kernel
def _measure_leaves(joint: BothCircuits, boxes: Floats, index: int, nodes: Floats) -> None:
    """Two halves differ in one side only, so most leaves keep their numbers from the box before."""
    for node in range(len(nodes)):
        variable = joint.variable[node]
        if variable < 0:
            continue
        begin, end = boxes[index, 0, variable], boxes[index, 1, variable]
        if index == 0 or begin != boxes[index - 1, 0, variable] or end != boxes[index - 1, 1, variable]:
            row = nodes[node]
            row[MASS], row[LOW], row[HIGH], row[ENVELOPE], row[SLOPE] = _leaf(joint, node, begin, end)


@inner_kernel
def _ascend(joint: BothCircuits, nodes: Floats, roots: Floats) -> None:
    """Sums and products are monotone, so each of the four numbers passes through them as a density would."""
    for column in range(ENVELOPE + 1):
        roots[0, column] = roots[1, column] = 0.0
    for node in range(len(nodes)):
        mass = low = high = envelope = 1.0 if joint.kind[node] == PRODUCT else 0.0
        if joint.kind[node] == LEAF:
            mass, low, high, envelope = (
                nodes[node, MASS],
                nodes[node, LOW],
                nodes[node, HIGH],
                nodes[node, ENVELOPE],
            )
        for edge in range(joint.start[node], joint.start[node + 1]):
            child, weight = joint.child[edge], joint.weight[edge]
            if joint.kind[node] == PRODUCT:
                mass, low = mass * nodes[child, MASS], low * nodes[child, LOW]
                high, envelope = high * nodes[child, HIGH], envelope * nodes[child, ENVELOPE]
            else:
                mass, low = mass + weight * nodes[child, MASS], low + weight * nodes[child, LOW]
                high, envelope = high + weight * nodes[child, HIGH], envelope + weight * nodes[child, ENVELOPE]
        if mass == 0:
            low = high = envelope = 0.0
        nodes[node, MASS], nodes[node, LOW], nodes[node, HIGH], nodes[node, ENVELOPE] = mass, low, high, envelope
        seed = joint.seed[node]
        nodes[node, FLOW] = seed * mass
        if seed != 0:
            for column in range(ENVELOPE + 1):
                roots[0 if seed > 0 else 1, column] += abs(seed) * nodes[node, column]


@inner_kernel
def _descend(joint: BothCircuits, nodes: Floats, variables: Floats) -> float:
    """Pass the flows down to the variables. Returns the part of both envelopes that is linear in the slopes."""
    for variable in range(len(variables)):
        for column in range(CONTRAST + 1):
            variables[variable, column] = 0.0
    linear = 0.0
    for node in range(len(nodes) - 1, -1, -1):
        flow, mass = nodes[node, FLOW], nodes[node, MASS]
        if flow == 0:
            continue
        for edge in range(joint.start[node], joint.start[node + 1]):
            child = joint.child[edge]
            share = 1.0 if joint.kind[node] == PRODUCT else joint.weight[edge] * nodes[child, MASS] / mass
            nodes[child, FLOW] += flow * share
        if joint.kind[node] == LEAF:
            variable, slope = joint.variable[node], flow * (nodes[node, SLOPE] / mass)
            roughness = abs(flow) * (1 - mass / nodes[node, ENVELOPE])
            linear += abs(slope)
            variables[variable, TILT] += slope
            variables[variable, ROUGHNESS] += roughness
            if roughness > variables[variable, ROUGHEST]:
                variables[variable, ROUGHEST], variables[variable, BEST_LEAF] = roughness, node
    return linear


@inner_kernel
def _bound(scratch: BoundsScratch, linear: float, found: Floats) -> None:
    """p − q is within `rest` of a plane, and from `low` to `high`, where |·| lies below its chord."""
    p, q = scratch.roots[0], scratch.roots[1]
    mean, total, tilt = p[MASS] - q[MASS], p[MASS] + q[MASS], 0.0
    for variable in range(len(scratch.variables)):
        tilt += abs(scratch.variables[variable, TILT])
    rest = abs(p[ENVELOPE] + q[ENVELOPE] - total - linear)
    low, high = max(p[LOW] - q[HIGH], mean - tilt - rest), min(p[HIGH] - q[LOW], mean + tilt + rest)
    if low >= 0 or high <= 0:
        return
    gap = 2 * (min(p[MASS], q[MASS]) - min(p[LOW], q[LOW]))
    near, far = (-low, high) if mean > 0 else (high, -low)
    chord = 2 * near * (1 - abs(mean) / far) / (1 + near / far)
    # Unbounded densities make the chord NaN, which fails this test.
    if chord < gap:
        gap = chord
    if tilt > 0 and rest < gap:
        plane, dropped, error = _mean_magnitude(mean, tilt, scratch)
        lower = max(abs(mean), plane - rest - error)
        gap = min(abs(mean) + gap, plane + dropped + rest + error) - lower
        found[LOWER] = lower
    found[GAP] = 0.0 if gap <= 1e-14 * total else gap


@inner_kernel
def _mean_magnitude(mean: float, tilt: float, scratch: BoundsScratch) -> tuple[float, float, float]:
    """E|mean + Σ slope × t| over k slopes, as a k-fold difference of the k-th integral of |x|.

    Small slopes would ruin the differences, and are left out. Also returns the most that they can add, and a
    bound on the rounding error.
    """
    count, dropped, divisor = 0, 0.0, 1.0
    for variable in range(len(scratch.variables)):
        slope = abs(scratch.variables[variable, TILT]) / tilt
        if slope > 1e-3 and count < MOST_SLOPES:
            scratch.slopes[count] = slope
            count += 1
            divisor *= 2 * slope * (count + 1)
        else:
            dropped += slope / 2
    total, size = 0.0, 0.0
    for corner in range(1 << count):
        value, term = mean / tilt, 1.0
        for index in range(count):
            sign = 1.0 - 2 * (corner >> index & 1)
            value, term = value + sign * scratch.slopes[index], term * sign
        for _ in range(count):
            term *= value
        total, size = total + term * abs(value), size + abs(term * value)
    return tilt * total / divisor, tilt * dropped, 1e-14 * tilt * size / divisor


@inner_kernel
def _choose_cut(joint: BothCircuits, box: Floats, scratch: BoundsScratch, found: Floats) -> None:
    """Cut the roughest variable. Where that is hopeless, cut the one whose halves tell p from q best."""
    nodes, variables, roots = scratch.nodes, scratch.variables, scratch.roots
    total, best = roots[0, MASS] + roots[1, MASS], 0.0
    for variable in range(len(variables)):
        position = box[0, variable]
        if variables[variable, ROUGHEST] > 0:
            position = _leaf_cut(joint, int(variables[variable, BEST_LEAF]), position, box[1, variable])
        variables[variable, POSITION] = position
    if roots[0, HIGH] + roots[1, HIGH] > HOPELESS * total:
        for node in range(len(nodes)):
            variable, flow = joint.variable[node], nodes[node, FLOW]
            if variable >= 0 and flow != 0 and variables[variable, POSITION] > box[0, variable]:
                left = _leaf(joint, node, box[0, variable], variables[variable, POSITION])[0]
                variables[variable, CONTRAST] += left / nodes[node, MASS] * (flow / roots[int(flow < 0), MASS])
    for variable in range(len(variables)):
        score = abs(variables[variable, CONTRAST]) + 0.05 * variables[variable, ROUGHNESS] / total
        if score > best and box[0, variable] < variables[variable, POSITION] < box[1, variable]:
            best, found[VARIABLE], found[CUT] = score, variable, variables[variable, POSITION]
    if found[VARIABLE] < 0:
        found[SIGN] = 1.0 if roots[0, MASS] > roots[1, MASS] * (1 + TIE) else -1.0


@inner_kernel
def _leaf_cut(joint: BothCircuits, leaf: int, begin: float, end: float) -> float:
    """An end of the leaf's support; failing that, its middle edge; failing that, the middle of the side."""
    first = last = piece_after(joint, leaf, begin)
    while last + 1 < joint.first_piece[leaf + 1] and joint.lower[last + 1] < end:
        last += 1
    before, after = joint.lower[first] - begin, end - joint.upper[last]
    if before > 0 or after > 0:
        return joint.lower[first] if before > after else joint.upper[last]
    return joint.upper[(first + last - 1) // 2] if first < last else begin / 2 + end / 2
