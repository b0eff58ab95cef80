"""The bases of the options that users send and of the results that they get, in the library and over HTTP."""

import math
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, PlainSerializer, ValidationError, WithJsonSchema

from pcdist.errors import InvalidInput


def _spell_infinity(value: float) -> float | str:
    if math.isinf(value):
        return "Infinity" if value > 0 else "-Infinity"
    return value


ExtendedFloat = Annotated[
    float,
    PlainSerializer(_spell_infinity, when_used="json"),
    WithJsonSchema({"anyOf": [{"type": "number"}, {"enum": ["Infinity", "-Infinity"]}]}),
]
"""A number that may be infinite, which strict JSON spells as a string."""


class Options(BaseModel):
    """What a user asks for. A misspelt name or a number that is not finite is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def checked(cls, **options: Any) -> Self:
        """Like the constructor, but it raises our error."""
        try:
            return cls(**options)
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
            raise InvalidInput("; ".join(faults)) from None


class Result(BaseModel):
    """What a user gets. Unknown fields are ignored, so that an older client reads a newer service."""

    model_config = ConfigDict(frozen=True, defer_build=True)
