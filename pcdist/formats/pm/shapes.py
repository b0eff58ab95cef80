"""The parts of the JSON that we read, in every release. A class tag is only ever compared, never imported."""

from typing import Annotated, Any, Literal, NotRequired

from pydantic import (
    AliasChoices,
    BeforeValidator,
    FailFast,
    Field,
    StrictBool,
    StrictFloat,
    StrictInt,
    StrictStr,
    TypeAdapter,
)
from typing_extensions import TypedDict

TAGS = ("__json_type__", "type")
Tag = Annotated[StrictStr, Field(validation_alias=AliasChoices(*TAGS))]


def _unwrapped(value: Any) -> Any:
    """Release 26.7 saves a NumPy number, a UUID and a class each as an object with a tag."""
    if not isinstance(value, dict):
        return value
    if value.get("__is_class__"):
        return class_name(tag_of(value))
    return value.get("value", value) if tag_of(value).startswith(("numpy.", "uuid.")) else value


Number = Annotated[StrictFloat, BeforeValidator(_unwrapped)]
EdgeWeight = Annotated[
    StrictFloat | Annotated[StrictFloat | StrictBool | None, BeforeValidator(_unwrapped)],
    Field(union_mode="left_to_right"),
]
"""A plain number is tried first, which spares it the call."""


class VariableShape(TypedDict):
    type: Tag
    name: StrictStr
    domain: NotRequired[Any]


class IntervalShape(TypedDict):
    lower: Number
    upper: Number
    left: Literal["OPEN", "CLOSED"]
    right: Literal["OPEN", "CLOSED"]


class DistributionShape(TypedDict):
    type: Tag
    variable: VariableShape
    interval: NotRequired[IntervalShape]
    location: NotRequired[Number]
    scale: NotRequired[Number]
    probabilities: NotRequired[Any]


class NodeShape(TypedDict):
    type: Tag
    distribution: NotRequired[DistributionShape]


class EdgesShape(TypedDict, total=False):
    edges: list[tuple[StrictInt, StrictInt, EdgeWeight | None]]
    """Release 7.1 leaves `false` on some edges of products."""
    unweighted_edges: list[tuple[StrictInt, StrictInt]]
    weighted_edges: list[tuple[StrictInt, StrictInt, Number]]
    log_weighted_edges: list[tuple[StrictInt, StrictInt, Number]]


class EnumShape(TypedDict):
    name: StrictStr


class ColumnsShape(TypedDict):
    keys: list[int | EnumShape]
    values: list[Number]


class ElementShape(TypedDict):
    content: list[
        Annotated[StrictStr | StrictBool | StrictInt | StrictFloat | EnumShape, BeforeValidator(_unwrapped)]
    ]


class EnumerationShape(TypedDict):
    content: dict[str, StrictInt]


class DomainShape(TypedDict, total=False):
    simple_set_class: EnumerationShape
    simple_sets: list[Any]


NODES = TypeAdapter(Annotated[dict[str, NodeShape], FailFast()])
EDGES = TypeAdapter(EdgesShape)
PAIRS = TypeAdapter(list[tuple[int, Number]])
COLUMNS = TypeAdapter(ColumnsShape)
DOMAIN = TypeAdapter(DomainShape)
ELEMENT = TypeAdapter(ElementShape)


def tag_of(part: dict[str, Any]) -> str:
    return str(part.get("__json_type__", part.get("type")))


def class_name(tag: str) -> str:
    """Modules move between releases; the last part of a tag stays."""
    return tag.rpartition(".")[2]
