"""The parts of the JSON that we read, in every release. A class tag is only ever compared, never imported."""

from typing import Annotated, Any, Literal, NotRequired

from pydantic import AliasChoices, FailFast, Field, StrictBool, StrictFloat, StrictInt, StrictStr, TypeAdapter
from typing_extensions import TypedDict

TAGS = ("__json_type__", "type")
Tag = Annotated[StrictStr, Field(validation_alias=AliasChoices(*TAGS))]


class VariableShape(TypedDict):
    type: Tag
    name: StrictStr
    domain: NotRequired[Any]


class IntervalShape(TypedDict):
    lower: StrictFloat
    upper: StrictFloat
    left: Literal["OPEN", "CLOSED"]
    right: Literal["OPEN", "CLOSED"]


class DistributionShape(TypedDict):
    type: Tag
    variable: VariableShape
    interval: NotRequired[IntervalShape]
    location: NotRequired[StrictFloat]
    scale: NotRequired[StrictFloat]
    probabilities: NotRequired[Any]


class NodeShape(TypedDict):
    type: Tag
    distribution: NotRequired[DistributionShape]


class EdgesShape(TypedDict, total=False):
    edges: list[tuple[StrictInt, StrictInt, StrictFloat | StrictBool | None]]
    """Release 7.1 leaves `false` on some edges of products."""
    unweighted_edges: list[tuple[StrictInt, StrictInt]]
    weighted_edges: list[tuple[StrictInt, StrictInt, StrictFloat]]
    log_weighted_edges: list[tuple[StrictInt, StrictInt, StrictFloat]]


class EnumShape(TypedDict):
    name: StrictStr


class ColumnsShape(TypedDict):
    keys: list[int | EnumShape]
    values: list[StrictFloat]


class ElementShape(TypedDict):
    content: list[StrictStr | StrictBool | StrictInt | StrictFloat | EnumShape]


class EnumerationShape(TypedDict):
    content: dict[str, StrictInt]


class DomainShape(TypedDict, total=False):
    simple_set_class: EnumerationShape
    simple_sets: list[Any]


NODES = TypeAdapter(Annotated[dict[str, NodeShape], FailFast()])
EDGES = TypeAdapter(EdgesShape)
PAIRS = TypeAdapter(list[tuple[int, StrictFloat]])
COLUMNS = TypeAdapter(ColumnsShape)
DOMAIN = TypeAdapter(DomainShape)
ELEMENT = TypeAdapter(ElementShape)


def tag_of(part: dict[str, Any]) -> str:
    return str(part.get("__json_type__", part.get("type")))


def class_name(tag: str) -> str:
    """Modules move between releases; the last part of a tag stays."""
    return tag.rpartition(".")[2]
