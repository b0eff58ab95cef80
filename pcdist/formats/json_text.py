"""JSON with a limit on nesting, and errors that name the place."""

import reprlib
import textwrap
from typing import Any, TypeVar

import jiter
import numpy as np
from pydantic import TypeAdapter, ValidationError

from pcdist.errors import InvalidFile
from pcdist.formats.limits import Limits

Shape = TypeVar("Shape")

_NO_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))
_STEP = np.zeros(256, np.int8)
_STEP[list(b"[{")], _STEP[list(b"]}")] = 1, -1
_CHUNK_BYTES = 1 << 20


def parse_json(data: bytes, limits: Limits) -> Any:
    """Bare `Infinity` and `NaN` are numbers, as Python writes them. A key may not occur twice."""
    _check_nesting(data, limits)
    if len(data) > limits.max_json_values:
        limits.check("max_json_values", sum(map(data.count, b",[{")), "JSON values")
    try:
        return jiter.from_json(data, catch_duplicate_keys=True)
    except ValueError as error:
        fault = "is truncated" if str(error).startswith("EOF") else "is not valid JSON"
        cause = textwrap.shorten(str(error), 300)
        raise InvalidFile(f"The file {fault}: {cause}.") from None


def validated(shape: TypeAdapter[Shape], value: Any, place: str = "", *, keyed_by: str = "") -> Shape:
    """`value`, if it has the shape. `place` says where it lies in the file, or `keyed_by` what its keys name."""
    try:
        return shape.validate_python(value)
    except ValidationError as error:
        fault = error.errors(include_url=False)[0]
    steps = [str(step)[:80] for step in fault["loc"]]
    if keyed_by and steps:
        place = f"{keyed_by} {steps.pop(0)}"
    path = ".".join(steps)
    where = ", ".join(part for part in (place, path and f"`{path}`") if part) or "the top level"
    causes = {"missing": "it is missing", "extra_forbidden": "the format has no such key"}
    cause = causes.get(fault["type"], f"{fault['msg']}, but is {reprlib.repr(fault['input'])}")
    raise InvalidFile(f"At {where}: {cause[0].lower()}{cause[1:]}.")


def _check_nesting(data: bytes, limits: Limits) -> None:
    if b"\\" in data:
        data = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = np.frombuffer(data.translate(None, _NO_STRUCTURE), np.uint8)
    depth, in_string = 0, False
    for first in range(0, len(marks), _CHUNK_BYTES):
        chunk = marks[first : first + _CHUNK_BYTES]
        quotes = chunk == ord('"')
        quoted = np.logical_xor.accumulate(quotes) ^ in_string
        depths = depth + np.cumsum(_STEP[chunk[~(quoted | quotes)]])
        limits.check("max_nesting", int(depths.max(initial=0)), "levels of brackets")
        depth, in_string = depths[-1] if len(depths) else depth, quoted[-1]
