"""A table's rows as the circuit that is to be refitted means them."""

import math
import re

import numpy as np

from pcdist.circuit.circuit import Circuit, Floats, point_variables
from pcdist.circuit.spans import owners
from pcdist.circuit.variables import Kind
from pcdist.formats.tables.spellings import MISSING
from pcdist.queries.inference import probability
from pcdist.table.precision import at_points
from pcdist.table.table import Table

UNIT_SCALE = math.sqrt(1 / 12)
"""The standard deviation of the unit around a whole number."""
COLLAPSED_SCALE, WIDE_SCALE = 0.01, 3.0
"""A Gaussian below the first was fitted on bare whole numbers. One above the second hardly feels a unit."""

_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,14}")


def declared_kinds(circuit: Circuit) -> dict[str, Kind]:
    """For reading a table: labels such as `<7.5` or `NA` would otherwise pass for damaged or missing cells."""
    kinds: dict[str, Kind] = {}
    for variable in circuit.variables:
        words = [label for label in variable.labels if isinstance(label, str)]
        is_numbered = all(map(_WHOLE.fullmatch, words))
        if not is_numbered and any(not word[:1].isalpha() or re.match(MISSING, word) for word in words):
            kinds[variable.name] = "symbolic"
    return kinds


def circuit_rows(circuit: Circuit, table: Table) -> Floats:
    """`gaussian_mixture` spreads each whole number over its unit. On bare ones its Gaussians would collapse."""
    rows, random = table.rows_for(circuit.variables), np.random.default_rng(0)
    intervals = circuit.intervals
    is_continuous = np.array([each.kind == "continuous" for each in circuit.variables])
    on_points, on_intervals = point_variables(circuit), circuit.graph.variable[owners(intervals.start)]
    for index in np.unique(on_points[is_continuous[on_points]]):
        rows[:, index] = at_points(rows[:, index], circuit.points.value[on_points == index])
    has_an_end = np.isfinite(intervals.lower) | np.isfinite(intervals.upper)
    for index in np.setdiff1d(on_intervals, np.append(on_points, on_intervals[has_an_end])):
        values = rows[np.isfinite(rows[:, index]), index]
        if len(values) and (values == np.rint(values)).all() and _was_spread(circuit, index, values):
            rows[:, index] += random.uniform(-0.5, 0.5, len(rows))
    return rows


def _was_spread(circuit: Circuit, index: int, values: Floats) -> bool:
    """Whether a variable that has only whole Gaussians seems to have been learned from spread numbers."""
    own = circuit.graph.variable[owners(circuit.intervals.start)] == index
    location, scale = circuit.intervals.location[own], circuit.intervals.scale[own]
    if not COLLAPSED_SCALE < scale.min() < WIDE_SCALE:
        return False
    if values.min() == values.max():
        # This may be a sensor that has stuck, so the circuit must have next to nothing but this one unit.
        name, value = circuit.variables[index].name, float(values[0])
        unit, middle = (probability(circuit, {name: {"min": value - by, "max": value + by}}) for by in (0.5, 0.15))
        # A Gaussian fitted to one unit has 0.92 of its mass there, and 0.40 in the middle; a flat shape has 0.30.
        return unit > 0.88 and 0.22 < middle < 0.42
    around_whole = np.hypot(location - np.rint(location), scale)
    return len(circuit.covariances) > 1 or bool((np.abs(around_whole / UNIT_SCALE - 1) < 0.2).any())
