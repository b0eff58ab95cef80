"""Finds out how a ROS message is laid out. `rosbags` only parses: its decoders would run generated code."""

import os
import re
from collections.abc import Iterator, Mapping
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_idl, get_types_from_msg
from rosbags.typesys.msg import normalize_msgtype

from pcdist.errors import InvalidTable, LimitExceeded
from pcdist.formats.limits import Limits
from pcdist.formats.recordings.unpacking import LARGEST_CHUNK
from pcdist.formats.recordings.values import Undecodable

TEXT = "string"
_NUMBERS = {f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)} | {"float32", "float64", "bool"}
_LONGEST_DEFINITION = 200_000
"""Without its comments. The longest standard one has 3,000 characters."""
_FIELD_LINE = re.compile(r"(?m)^[ \t]*([\w/<=\[\]]+)[ \t]+(\w++)(?![ \t]*=)")
_PART = re.compile(r"(?m)^={3,}\s*\n(?:MSG|IDL): *(\S+)")
_IDL_EXTRAS = re.compile(r'"(?:[^"\\\n]|\\.)*+"|//.*|/\*(?:(?!/\*|\*/)[\s\S])*+\*/|^\s*#.*', re.MULTILINE)
_IDL_CONSTANTS = re.compile(r"@\w+\s*+(?:\([^()]*+\))?|module\s+\w+_Constants\s*+\{[^{}]*+\}\s*;")
_ROS1_TIMES: dict[str, Any] = {
    f"builtin_interfaces/msg/{name}": ([], [(part, (Nodetype.BASE, ("int32", 0))) for part in ("sec", "nanosec")])
    for name in ("Time", "Duration")
}
_PLACEHOLDER = "structure_needs_at_least_one_member"


class ArrayOf(NamedTuple):
    element: "Layout"
    length: int | None
    """None if each message says it."""


class Struct(NamedTuple):
    fields: dict[str, "Layout"]
    least_bytes: int
    is_fixed: bool
    size: int
    """How many fields it has, at all depths."""


Layout: TypeAlias = str | ArrayOf | Struct
"""A string is `TEXT`, or the name of one of NumPy's types."""
Types: TypeAlias = Mapping[str, Any]


def layouts(name: str, definition: str, own: Types, limits: Limits, *, is_ros1: bool) -> list[Struct]:
    """One from the recording's definition. Without that, each that a release of ROS 2 has for the type."""
    name = normalize_msgtype(name)
    if definition.strip() or is_ros1:
        return [_Resolver({**_ROS1_TIMES, **_parsed(definition, name)}, limits, is_ros1).struct(name)]
    found: list[Struct] = []
    for standard in _standard_types():
        if name in own or name in standard:
            layout = _Resolver({**standard, **own}, limits, is_ros1).struct(name)
            found += [layout] * (layout not in found)
    if not found:
        raise Undecodable(
            f"the recording does not define {name}; give a folder with its .msg file as `definitions`"
        )
    return found


def folder_types(folder: str, limits: Limits) -> Types:
    """The .msg files below a folder. Each is in its package's folder, or in `msg` within that."""
    paths = sorted(Path(folder).expanduser().absolute().rglob("*.msg"))
    if not paths:
        raise InvalidTable(f"`definitions` must be a folder with .msg files, but {folder} has none.")
    types: dict[str, Any] = {}
    for path in paths:
        limits.check("max_bytes", path.stat().st_size, "bytes")
        package = Path(os.path.normpath(path.parent.parent if path.parent.name == "msg" else path.parent)).name
        try:
            types |= _parsed(path.read_text("utf-8-sig", "replace"), f"{package}/msg/{path.stem}")
        except Undecodable:
            continue  # It matters only if a topic needs it, and then that topic is named.
    return types


def least_bytes(layout: Layout) -> int:
    if isinstance(layout, ArrayOf):
        return 4 if layout.length is None else layout.length * max(least_bytes(layout.element), 1)
    if isinstance(layout, Struct):
        return layout.least_bytes
    return 4 if layout == TEXT else np.dtype(layout).itemsize


def is_fixed(layout: Layout) -> bool:
    if isinstance(layout, ArrayOf):
        return layout.length is not None and is_fixed(layout.element)
    return layout.is_fixed if isinstance(layout, Struct) else layout != TEXT


@cache
def _standard_types() -> list[Types]:
    """The newest first."""
    releases = [store.value for store in Stores if store.value.startswith("ros2_")]
    return [import_module(f"rosbags.typesys.stores.{release}").FIELDDEFS for release in reversed(releases)]


def _parsed(definition: str, name: str) -> Types:
    """The parsers see only the fields: they refuse some real constants, and would compute any expression."""
    first, *rest = _PART.split(definition.replace("\r", "\n"))
    parts = [(name, first), *zip(rest[::2], rest[1::2], strict=True)]
    if is_idl := bool(re.search(r"(?m)^IDL: |^module \w+ \{", definition)):
        parts = [(own, _IDL_CONSTANTS.sub("", _IDL_EXTRAS.sub("", text))) for own, text in parts if text.strip()]
    else:
        parts = [(own, "".join(_field_lines(text))) for own, text in parts]
    if sum(len(own) + len(text) for own, text in parts) > _LONGEST_DEFINITION:
        raise LimitExceeded(f"The definition of {name} is longer than {_LONGEST_DEFINITION:,} characters.")
    if is_idl and any(re.search(r"[(*]|<<", text) for _, text in parts):
        raise Undecodable(f"the definition of {name} has arithmetic in it")
    types: dict[str, Any] = {}
    try:
        for own, text in parts:
            types |= get_types_from_idl(text) if is_idl else get_types_from_msg(text, own)
    except Exception:  # The parsers also fail by assertion, lookup and recursion.
        raise Undecodable(f"the definition of {name} cannot be parsed") from None
    return types


def _field_lines(text: str) -> Iterator[str]:
    for kind, name in _FIELD_LINE.findall(text):
        yield f"{kind} {name}\n"


class _Resolver:
    """Puts each type in the place of its name."""

    def __init__(self, types: Types, limits: Limits, is_ros1: bool) -> None:
        self.types, self.limits, self.is_ros1 = types, limits, is_ros1
        self.known: dict[str, Struct] = {}
        self.open: list[str] = []

    def struct(self, name: str) -> Struct:
        if name in self.open:
            raise InvalidTable(f"The definition of {name} is recursive, which no ROS message can be.")
        if name not in self.types:
            raise Undecodable(f"it needs the definition of {name}, which is missing")
        if name not in self.known:
            self.open.append(name)
            self.limits.check("max_nesting", len(self.open), f"levels of nesting in {self.open[0]}")
            self.known[name] = self._measured(name, self._fields(name))
            self.open.pop()
        return self.known[name]

    def _fields(self, name: str) -> dict[str, Layout]:
        """An empty message takes one byte in ROS 2, and none in ROS 1."""
        fields = {own: self._layout(*kind) for own, kind in self.types[name][1] if own != _PLACEHOLDER}
        return fields if fields or self.is_ros1 else {"_padding": "uint8"}

    def _measured(self, name: str, fields: dict[str, Layout]) -> Struct:
        inner = [each.element if isinstance(each, ArrayOf) else each for each in fields.values()]
        size = len(fields) + sum(each.size for each in inner if isinstance(each, Struct))
        self.limits.check("max_variables", size, f"fields in {name}")
        if (least := sum(map(least_bytes, fields.values()))) > LARGEST_CHUNK:
            raise LimitExceeded(f"The arrays in the definition of {name} take more than {LARGEST_CHUNK:,} bytes.")
        return Struct(fields, least, all(map(is_fixed, fields.values())), size)

    def _layout(self, kind: Nodetype, detail: Any) -> Layout:
        if kind == Nodetype.NAME:
            return self.struct(detail)
        if kind != Nodetype.BASE:
            return ArrayOf(self._layout(*detail[0]), max(detail[1], 0) if kind == Nodetype.ARRAY else None)
        name = {"char": "uint8", "byte": "int8" if self.is_ros1 else "uint8"}.get(detail[0], detail[0])
        if name != TEXT and name not in _NUMBERS:
            raise Undecodable(f"it has a field of the type {name}")
        return name
