"""The questions to one stored circuit, and their answers."""

from typing import Annotated, Any

from pydantic import Field, WithJsonSchema

from pcdist.circuit.variables import Label
from pcdist.distance.monte_carlo.models import SEEDS
from pcdist.model import ExtendedFloat, Options, Result

MAX_VALUES = 10_000_000
"""Rows times the circuit's variables, in one request or reply."""

# The library checks values and events against the circuit, and says more than a union of types could.
_VALUE = {"type": ["number", "string", "boolean"]}
_RANGE = {
    "type": "object",
    "properties": {end: {"type": ["number", "string", "null"]} for end in ("min", "above", "max", "below")},
    "additionalProperties": False,
}
_CHOICES = [_VALUE, _RANGE, {"type": "array", "items": {"anyOf": [_VALUE, _RANGE]}}]
_BOX = {"type": "object", "additionalProperties": {"anyOf": _CHOICES}}
_EVENTS = [_BOX, {"type": "array", "items": _BOX}]

Event = Annotated[
    Any,
    WithJsonSchema({"anyOf": _EVENTS}),
    Field(description="Maps variables to a value, a list or a range. A list of such maps is their union."),
]
Evidence = Annotated[
    Any, WithJsonSchema({"anyOf": [*_EVENTS, {"type": "null"}]}), Field(description="An event that holds.")
]
Rows = Annotated[
    list[dict[str, Annotated[Any, WithJsonSchema({"anyOf": [_VALUE, {"type": "null"}]})]]],
    Field(description="Each maps variables to values. A variable that is absent or null is marginalised."),
]


class LogLikelihoodRequest(Options):
    rows: Rows


class LogLikelihoods(Result):
    log_likelihood: list[ExtendedFloat] = Field(description="For each row, the natural log of its density.")


class ModeRequest(Options):
    given: Evidence = None


class ProbabilityRequest(Options):
    event: Event
    given: Evidence = None


class Probability(Result):
    probability: float


class SampleRequest(Options):
    count: int = Field(ge=0, le=MAX_VALUES, strict=True)
    seed: int | None = Field(None, ge=0, lt=SEEDS, description="By default a new one, which the answer names.")
    given: Evidence = None


class Samples(Result):
    rows: list[dict[str, Label]]
    seed: int
