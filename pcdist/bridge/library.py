"""What differs between the releases of probabilistic-model and random-events."""

import enum
import importlib
import uuid
from types import ModuleType
from typing import Any

import numpy as np

from pcdist.circuit.variables import Label
from pcdist.errors import Unsupported
from pcdist.formats.pm.writer import Dialect


def imported(module: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise Unsupported(f"This needs {error.name}, which is not installed: pip install 'pcdist[pm]'.") from error


def installed_dialect() -> Dialect:
    return Dialect(hash if "__json_type__" in imported("random_events.interval").reals().to_json() else None)


def from_json(document: dict[str, Any]) -> Any:
    """Only for documents that we made: the library imports whatever module a tag names."""
    if "__json_type__" in document:
        return imported("krrood.adapters.json_serializer").from_json(document)
    return imported("random_events.utils").SubclassJSONSerializer.from_json(document)


def made(cls: Any, *parts: Any) -> Any:
    """From release 5 on, random-events makes its sets with class methods."""
    return (getattr(cls, "from_simple_sets", None) or getattr(cls, "from_data", cls))(*parts)


def plain_label(label: Any) -> Label:
    """A label as files hold it: a member of an Enum is its name, unless it is itself a number or text."""
    if isinstance(label, enum.Enum):
        return label.value if isinstance(label, Label) else label.name
    if isinstance(label, np.generic):
        return label.item()
    if isinstance(label, Label):
        return label
    if isinstance(label, type | uuid.UUID):
        return label.__name__ if isinstance(label, type) else str(label)
    raise Unsupported(f"{label!r} cannot be a label. Use text, a number, a member of an Enum, a class or a UUID.")


def comes_from(anything: object, package: str) -> bool:
    """Whether it is of a class of that package, or of a user's subclass. This imports nothing."""
    return any(base.__module__.partition(".")[0] == package for base in type(anything).__mro__)
