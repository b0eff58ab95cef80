"""What a caller can ask of an explanation, and what it answers."""

from typing import Any

from pydantic import Field

from pcdist.circuit.variables import Kind, Label
from pcdist.distance.options import ScopeOptions
from pcdist.runtime.base_models import Conditioned, Result


class MapOptions(ScopeOptions):
    pair: list[str] | None = Field(
        None, min_length=2, max_length=2, description="The map's x and y. By default, the two that differ most."
    )
    bins: int = Field(40, ge=2, le=200, description="Bins for each numeric variable in a plot.")


class ExplainOptions(MapOptions):
    regions: int = Field(5, ge=0, le=20, description="The most regions to give.")
    conditions: int = Field(4, ge=1, le=8, description="The most variables that one region may name.")


class PlotAxis(Result):
    """The cells of one variable: first a bin between each two `edges`, then one for each of the `values`."""

    variable: str
    kind: Kind
    edges: list[float] = Field(
        description="A bin holds its lower edge but not its upper one. The outer bins hold the tails as well."
    )
    values: list[Label] = Field(description="Labels, integers or point masses, whose mass is in no bin.")


class Marginal(PlotAxis):
    """One variable on its own: how far apart p and q are in it, and their masses in each cell."""

    l1: float = Field(description="The L1 distance of the two marginals, which that of p and q is at least.")
    lower: float
    upper: float
    p: list[float]
    q: list[float]


class DifferenceMap(Conditioned):
    """Masses in the cells of two variables, with a row for each cell of `y` and a column for each cell of `x`."""

    x: PlotAxis
    y: PlotAxis
    p: list[list[float]]
    q: list[list[float]]
    difference: list[list[float]] = Field(description="p − q.")


class Region(Result):
    text: str = Field(examples=["grasp = top, 0.2 <= x < 0.4: 12% of p, 3% of q"])
    event: dict[str, Any]
    p: float = Field(description="The event's probability under p.")
    q: float
    difference: float = Field(description="p − q.")


class Explanation(Conditioned):
    """Where two circuits differ."""

    variables: list[Marginal] = Field(description="Every variable, from the largest `l1` to the smallest.")
    regions: list[Region] = Field(description="Disjoint regions, from the largest difference to the smallest.")
    explained_l1: float = Field(description="The L1 that the regions and the rest show: a lower bound on L1.")
    map: DifferenceMap | None = Field(description="Null if there is only one variable.")
    warnings: list[str] = Field(default_factory=list)
