"""Reads the JSON of pyjpt: a mixture of the tree's leaves, each a product of one distribution per variable."""

import math
from typing import Annotated, Any, Literal, NotRequired

from pydantic import Field, FiniteFloat, StrictBool, StrictFloat, StrictInt, StrictStr, TypeAdapter
from typing_extensions import TypedDict

from pcdist.circuit.builder import CircuitBuilder
from pcdist.circuit.circuit import Circuit
from pcdist.circuit.leaves import LEFT_CLOSED, Interval, Point
from pcdist.circuit.variables import Kind, Variable
from pcdist.errors import InvalidCircuit
from pcdist.formats.json_text import validated
from pcdist.formats.source import Source


class _Scaler(TypedDict):
    mean_: tuple[FiniteFloat]
    scale_: tuple[Annotated[FiniteFloat, Field(gt=0)]]


class _Domain(TypedDict):
    labels: NotRequired[list[StrictStr | StrictBool | StrictInt | StrictFloat]]
    scaler: NotRequired[_Scaler | None]


class _SavedTreeVariable(TypedDict):
    name: StrictStr
    type: Literal["numeric", "integer", "symbolic"]
    domain: _Domain


class _TreeLeaf(TypedDict):
    idx: StrictInt
    prior: StrictFloat
    distributions: dict[str, Any]


class _SavedTree(TypedDict):
    variables: list[_SavedTreeVariable]
    leaves: list[_TreeLeaf]


class _SavedInterval(TypedDict):
    lower: StrictFloat
    upper: StrictFloat


class _Constant(TypedDict):
    type: Literal["constant"]
    value: FiniteFloat


class _Linear(TypedDict):
    type: Literal["linear"]
    slope: FiniteFloat
    intercept: FiniteFloat


class _Cdf(TypedDict):
    intervals: list[_SavedInterval]
    functions: list[Annotated[_Constant | _Linear, Field(discriminator="type")]]


class _Quantile(TypedDict):
    cdf: _Cdf


class _Numeric(TypedDict):
    quantile: _Quantile


class _Symbolic(TypedDict):
    params: list[StrictFloat]


class _Integer(TypedDict):
    params: dict[int, StrictFloat]


_TREE, _NUMERIC = TypeAdapter(_SavedTree), TypeAdapter(_Numeric)
_SYMBOLIC, _INTEGER = TypeAdapter(_Symbolic), TypeAdapter(_Integer)
_KINDS: dict[str, Kind] = {"numeric": "continuous", "integer": "integer", "symbolic": "symbolic"}
_NOISE = 1e-14
"""The rounding error of a CDF's value, relative to the size of its terms. A smaller jump is no point mass."""


def is_pyjpt(source: Source) -> bool:
    return "variables" in source.document and "leaves" in source.document


def read_pyjpt(source: Source) -> Circuit:
    tree, limits = validated(_TREE, source.document), source.limits
    variables, leaves = tree["variables"], tree["leaves"]
    limits.check("max_variables", len(variables), "variables")
    limits.check("max_nodes", len(leaves) * (len(variables) + 1) + 1, "nodes")
    if not leaves:
        raise InvalidCircuit("The tree has no leaves. Save it after it has learned.")
    builder = CircuitBuilder(
        Variable(each["name"], _KINDS[each["type"]], tuple(each["domain"].get("labels", ()))) for each in variables
    )
    products = [
        builder.product([_add_leaf(builder, leaf, variable) for variable in variables], name=leaf["idx"])
        for leaf in leaves
    ]
    return builder.build(builder.sum(products, [leaf["prior"] for leaf in leaves], name="root (the priors)"))


def _add_leaf(builder: CircuitBuilder, leaf: _TreeLeaf, variable: _SavedTreeVariable) -> int:
    name = f"{leaf['idx']}, variable {variable['name']!r}"
    place = f"node {name}"
    if (stored := leaf["distributions"].get(variable["name"])) is None:
        raise InvalidCircuit(f"At {place}: the leaf has no distribution of it.")
    if variable["type"] == "integer":
        return builder.discrete(
            variable["name"], dict(validated(_INTEGER, stored, place)["params"].items()), name=name
        )
    if variable["type"] == "symbolic":
        labels, probabilities = variable["domain"]["labels"], validated(_SYMBOLIC, stored, place)["params"]
        if len(labels) != len(probabilities):
            raise InvalidCircuit(f"At {place}: it has {len(labels)} labels but {len(probabilities)} `params`.")
        return builder.discrete(variable["name"], dict(zip(labels, probabilities, strict=True)), name=name)
    points, intervals = _pieces(validated(_NUMERIC, stored, place)["quantile"]["cdf"], place)
    if scaler := variable["domain"].get("scaler"):
        points, intervals = _unscaled(points, intervals, scaler)
    return builder.leaf(variable["name"], points, intervals, name=name)


def _pieces(cdf: _Cdf, place: str) -> tuple[list[Point], list[Interval]]:
    """The derivative of a piecewise linear CDF: a flat density on each slope, and a point mass at each jump."""
    if len(cdf["intervals"]) != len(cdf["functions"]):
        raise InvalidCircuit(f"At {place}: the CDF has not as many intervals as functions.")
    points, intervals = [], []
    level, level_noise = 0.0, 0.0
    for stretch, function in zip(cdf["intervals"], cdf["functions"], strict=True):
        lower, upper = stretch["lower"], stretch["upper"]
        start, start_noise = _value(function, lower)
        jump, noise = start - level, _NOISE + start_noise + level_noise
        level, level_noise = _value(function, upper)
        if not (lower <= upper and jump >= -noise and level - start >= -noise):
            raise InvalidCircuit(f"At {place}: the CDF falls, or is undefined, from {lower} to {upper}.")
        if jump > noise:
            points.append(Point(lower, jump))
        if level > start and function["type"] == "linear":
            intervals.append(Interval(lower, upper, function["slope"] * (upper - lower), closed=LEFT_CLOSED))
    return points, intervals


def _value(function: _Constant | _Linear, at: float) -> tuple[float, float]:
    """The value, and its rounding error."""
    if function["type"] == "constant":
        return function["value"], 0.0
    rise = function["slope"] and function["slope"] * at
    return rise + function["intercept"], _NOISE * (abs(rise) + abs(function["intercept"]))


def _unscaled(
    points: list[Point], intervals: list[Interval], scaler: _Scaler
) -> tuple[list[Point], list[Interval]]:
    (mean,), (scale,) = scaler["mean_"], scaler["scale_"]

    masses: dict[float, float] = {}
    pieces = []
    for piece in [*(Interval(value, value, mass) for value, mass in points), *intervals]:
        lower, upper = _restored(piece.lower, mean, scale), _restored(piece.upper, mean, scale)
        if lower == upper:
            masses[lower] = masses.get(lower, 0.0) + piece.mass
        else:
            pieces.append(piece._replace(lower=lower, upper=upper))
    return list(map(Point._make, masses.items())), pieces


def _restored(value: float, mean: float, scale: float) -> float:
    """In the data's units, and rounded so that a point mass at 0.2 meets that of a tree with another scaler.

    It keeps 13 digits of its own, whatever the scaler, unless it lies so far below the mean that those are lost.
    """
    restored, size = mean + value * scale, abs(mean) + abs(value * scale)
    if not 0 < size < 1e300:
        return restored
    return round(restored, 13 - math.ceil(math.log10(max(abs(restored), size / 10))))
