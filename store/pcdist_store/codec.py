"""The stored form of every value: a version byte, then zlib-compressed MessagePack. Reading it runs no code."""

import zlib
from typing import Any

import msgpack  # type: ignore[import-untyped]
import numpy as np

from pcdist.errors import PcdistError

FORMAT = 2
"""The version of all that is stored: the keys, their fields and the files. Format 1 had no files."""
FORMAT_KEY = "pcdist:format"

_ENCODING = 1
_ARRAY, _LARGE_INTEGER = 1, 2


class NewerFormat(PcdistError):
    """The data was written by a later pcdist."""


def check_format(found: int, what: str, known: int = FORMAT) -> None:
    if found > known:
        raise NewerFormat(
            f"{what} has format {found}, but this pcdist reads formats up to {known}. Upgrade pcdist."
        )


def encode(value: Any) -> bytes:
    """Takes None, numbers, strings, bytes, lists, dicts and numeric arrays. Tuples come back as lists."""
    return bytes([_ENCODING]) + zlib.compress(msgpack.packb(value, default=_extend), level=1)


def decode(data: bytes) -> Any:
    check_format(data[0], "A stored value", _ENCODING)
    return msgpack.unpackb(zlib.decompress(memoryview(data)[1:]), ext_hook=_restore, strict_map_key=False)


def _extend(value: object) -> Any:
    if isinstance(value, np.ndarray) and value.dtype.kind in "biufc":
        return msgpack.ExtType(_ARRAY, msgpack.packb([value.dtype.str, value.shape, value.tobytes()]))
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, int):
        return msgpack.ExtType(_LARGE_INTEGER, hex(value).encode())
    raise TypeError(f"A {type(value).__name__} cannot be stored.")


def _restore(code: int, data: bytes) -> Any:
    if code == _LARGE_INTEGER:
        return int(data, 16)
    dtype, shape, content = msgpack.unpackb(data)
    # The copy is writable like the original, so kernels see the type that they were compiled for.
    return np.frombuffer(content, dtype).reshape(shape).copy()
