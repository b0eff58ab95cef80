"""The bases of the options that users send and of the results that they get, in the library and over HTTP."""

import inspect
import math
from collections.abc import Callable
from typing import Annotated, Any, Self, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, Field, PlainSerializer, ValidationError, WithJsonSchema
from pydantic.fields import FieldInfo

from pcdist.errors import InvalidInput

Function = TypeVar("Function", bound=Callable[..., Any])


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


def declared_fields(options: Any) -> dict[str, FieldInfo]:
    """Of a class of options, or of all in a union of them but the `kind` that tells them apart."""
    if not (union := get_args(options)):
        return options.model_fields
    return {name: field for each in union for name, field in each.model_fields.items() if name != "kind"}


def spelt_out(options: Any) -> Callable[[Function], Function]:
    """Shows a function's `**options` in its signature and its docstring, as `options` declares them."""

    def decorate(function: Function) -> Function:
        signature = inspect.signature(function)
        *own, rest = signature.parameters.values()
        fields = declared_fields(options)
        declared = [
            rest.replace(name=name, kind=rest.KEYWORD_ONLY, default=_default(field), annotation=field.annotation)
            for name, field in fields.items()
            if name not in signature.parameters
        ]
        function.__signature__ = signature.replace(parameters=own + declared)  # type: ignore[attr-defined]
        entries = (f"{each.name}\n    {fields[each.name].description}" for each in declared)
        section = "\n".join(["Other Parameters", "----------------", *entries])
        function.__doc__ = f"{inspect.cleandoc(function.__doc__ or '')}\n\n{section}"
        return function

    return decorate


def _default(field: FieldInfo) -> Any:
    """To make a default that is itself options would build their validator, and slow the import."""
    plain = field.default_factory in (None, list, dict)
    return field.get_default(call_default_factory=True) if plain else ...


class Result(BaseModel):
    """What a user gets. Unknown fields are ignored, so that an older client reads a newer service."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class Conditioned(Result):
    """The answer to a question that takes `given`."""

    condition: str | None = Field(
        default=None, exclude_if=lambda text: text is None, description="How `given` was read, in words."
    )
