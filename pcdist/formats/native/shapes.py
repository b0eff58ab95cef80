"""The shape of a file. `python -m pcdist.formats.native.shapes` writes it to `circuit.schema.json`."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal, NotRequired, get_args

from pydantic import ConfigDict, Field, TypeAdapter, with_config
from typing_extensions import TypedDict

from pcdist.circuit.variables import Kind, Label

FORMAT = "pcdist-circuit"
VERSION = 2
"""Version 2 added the multivariate Gaussian. A circuit without one is written as version 1."""
SCHEMA_PATH = Path(__file__).with_name("circuit.schema.json")

Closed = Literal["neither", "left", "right", "both"]
CLOSED_NAMES: tuple[Closed, ...] = get_args(Closed)
"""In the order of the codes of `pcdist.circuit.leaves`."""

Id = int | str
Weight = Annotated[float, Field(ge=0)]
Scale = Annotated[float, Field(gt=0)]
strict = with_config(ConfigDict(strict=True, extra="forbid", allow_inf_nan=False))


@strict
class VariableEntry(TypedDict):
    """Only a symbolic variable has labels. `hashed` marks them as stand-ins for unresolved hashes."""

    name: str
    kind: Kind
    labels: NotRequired[list[Label]]
    hashed: NotRequired[bool]


@strict
class SumNode(TypedDict):
    """A mixture of children over the same variables."""

    id: Id
    type: Literal["sum"]
    children: list[Id]
    weights: list[Weight]


@strict
class ProductNode(TypedDict):
    """A product of children that share no variable."""

    id: Id
    type: Literal["product"]
    children: list[Id]


@strict
class UniformNode(TypedDict):
    """Both ends belong to the interval, unless `closed` says otherwise."""

    id: Id
    type: Literal["uniform"]
    variable: str
    lower: float
    upper: float
    closed: NotRequired[Closed]


@strict
class GaussianNode(TypedDict):
    """`scale` is the standard deviation. `lower` and `upper` truncate it."""

    id: Id
    type: Literal["gaussian"]
    variable: str
    location: float
    scale: Scale
    lower: NotRequired[float]
    upper: NotRequired[float]
    closed: NotRequired[Closed]


@strict
class MultivariateGaussianNode(TypedDict):
    """`mean`, and the rows and columns of the symmetric, positive definite `covariance`, follow `variables`."""

    id: Id
    type: Literal["multivariate_gaussian"]
    variables: list[str]
    mean: list[float]
    covariance: list[list[float]]


@strict
class DiscreteNode(TypedDict):
    """Point masses: at labels, at integers, or at values of a continuous variable."""

    id: Id
    type: Literal["discrete"]
    variable: str
    values: list[Label]
    probabilities: list[Weight]


@strict
class PointPiece(TypedDict):
    value: float
    mass: Weight


@strict
class IntervalPiece(TypedDict):
    """Flat, or with `location` and `scale` a truncated Gaussian. An end that is left out is infinite."""

    lower: NotRequired[float]
    upper: NotRequired[float]
    mass: Weight
    location: NotRequired[float]
    scale: NotRequired[Scale]
    closed: NotRequired[Closed]


@strict
class PiecesNode(TypedDict):
    """Point masses and disjoint intervals of a continuous variable, such as a histogram."""

    id: Id
    type: Literal["pieces"]
    variable: str
    points: NotRequired[list[PointPiece]]
    intervals: NotRequired[list[IntervalPiece]]


Node = SumNode | ProductNode | UniformNode | GaussianNode | MultivariateGaussianNode | DiscreteNode | PiecesNode


@strict
class Header(TypedDict):
    schema: NotRequired[Annotated[str, Field(alias="$schema")]]
    format: Literal["pcdist-circuit"]
    version: Literal[1, 2]
    description: NotRequired[str]
    variables: list[VariableEntry]


@strict
class CircuitFile(Header):
    """A smooth, decomposable circuit. Nodes stand in any order; the root is the one without a parent."""

    nodes: list[Annotated[Node, Field(discriminator="type")]]


HEADER = TypeAdapter(Header)
NODE: TypeAdapter[Node] = TypeAdapter(Annotated[Node, Field(discriminator="type")])


def json_schema() -> dict[str, Any]:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **TypeAdapter(CircuitFile).json_schema()}


if __name__ == "__main__":
    SCHEMA_PATH.write_text(json.dumps(json_schema(), indent=2) + "\n")
