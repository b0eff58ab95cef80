"""Reads PX4's ULog with pyulog, once it is clear that the file's definitions are harmless."""

import io
import re
import struct
from collections import defaultdict
from contextlib import redirect_stdout
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pyulog import ULog

from pcdist.errors import InvalidTable, LimitExceeded
from pcdist.formats.contents import file_bytes
from pcdist.formats.limits import Limits
from pcdist.formats.recordings.recording import Recording
from pcdist.formats.recordings.unpacking import damaged
from pcdist.formats.recordings.values import Arrays, Values, texts

_FILE_HEADER, _RECORD = 16, struct.Struct("<Hc")
_FLAGS = struct.Struct("<11x4Q")
"""The first record: flags of features that a reader must know, and where data was appended."""
_MOST_FIELDS = 500_000
"""In all topics together. A real log has a few thousand."""


def read_ulog(path: Path, recording: Recording) -> None:
    content = file_bytes(path, recording.limits)
    outline = _LogOutline(content)
    _check_formats(_parsed(outline.definitions).message_formats, outline.subscriptions, recording.limits)
    log = _parsed(outline.definitions + outline.data)
    if log.file_corruption or outline.messages != sum(
        len(each.data.get("timestamp", ())) for each in log.data_list
    ):
        raise damaged("some of its records make no sense")
    if outline.end < len(content):
        recording.cut(len(content) - outline.end)
    if log.dropouts:
        seconds = sum(dropout.duration for dropout in log.dropouts) / 1000
        recording.warnings.append(
            f"The logger dropped out {len(log.dropouts):,} time(s), for {seconds:g} s in all."
        )
    for each in log.data_list:
        name = f"{each.name}/{each.multi_id}" if each.multi_id else each.name
        if topic := recording.topic(name, each.name):
            # The log opens with each topic's latest message, however old that is.
            times = np.maximum(each.data["timestamp"].astype(np.uint64), np.uint64(log.start_timestamp))
            topic.times.append(times := 1000 * times.clip(0, 1 << 52).astype(np.int64))
            kinds = {field.field_name: field.type_str for field in each.field_data}
            recording.keep(topic, times, _nested(each.data, kinds))


def _parsed(content: bytearray) -> Any:
    try:
        with redirect_stdout(io.StringIO()):  # It prints its complaints.
            return ULog(io.BytesIO(content))
    except MemoryError:
        raise
    except Exception as error:  # Damage shows as any error.
        raise damaged(f"pyulog says, {str(error)[:100]!r}") from None


class _LogOutline:
    """The whole records that matter. pyulog is given only these, since it can search a damaged file for ever."""

    def __init__(self, content: bytes) -> None:
        self.definitions, self.data = bytearray(content[:_FILE_HEADER]), bytearray()
        self.subscriptions: list[str] = []
        self.messages, self.end, ends = 0, _FILE_HEADER, [len(content)]
        if content[_FILE_HEADER + 2 :].startswith(b"B") and len(content) >= _FILE_HEADER + _FLAGS.size:
            incompatible, *appended = _FLAGS.unpack_from(content, _FILE_HEADER)
            if incompatible > 1:
                raise InvalidTable("The log has features of a newer ULog. Export it with PX4's `ulog2csv`.")
            ends = sorted({*(min(offset, len(content)) for offset in appended if offset), *ends})
        # What a crash handler appends may interrupt a record.
        for start, end in pairwise([_FILE_HEADER, *ends]):
            self.end = self._read(content, start, end)
        rest = content[self.end :].rstrip(b"\0")
        if len(rest) > _RECORD.size and not (rest[2:3].isupper() and _RECORD.unpack_from(rest)[0] > 0):
            raise damaged(f"the record at byte {self.end:,} makes no sense")

    def _read(self, content: bytes, at: int, end: int) -> int:
        while at + _RECORD.size <= end:
            size, kind = _RECORD.unpack_from(content, at)
            if not 0 < size <= end - at - _RECORD.size or not kind.isupper():
                break
            record = content[at : at + _RECORD.size + size]
            self.messages += kind == b"D"
            if kind == b"F":
                self.definitions += record
            elif kind == b"A":
                self.subscriptions.append(record[6:].decode(errors="ignore"))
            if kind in b"ADO" and self.subscriptions:
                self.data += record
            at += len(record)
        return at


def _check_formats(formats: dict[str, Any], subscriptions: list[str], limits: Limits) -> None:
    """pyulog spells out every element of every nested array."""

    @cache
    def fields(name: str, depth: int) -> int:
        if depth > limits.max_nesting:
            raise InvalidTable(f"The definition of {name[:100]} is recursive, or nested too deeply.")
        inner = formats[name].fields if name in formats else []
        return 1 + sum(max(length, 1) * fields(kind, depth + 1) for kind, length, _ in inner)

    if sum(fields(name, 0) for name in subscriptions) > _MOST_FIELDS:
        raise LimitExceeded(f"The arrays in the log's definitions have more than {_MOST_FIELDS:,} elements.")


def _nested(columns: dict[str, NDArray[Any]], kinds: dict[str, str]) -> dict[str, Values]:
    """pyulog's flat columns, with each array of numbers or letters in one piece again."""
    struct: dict[str, Any] = {}
    arrays = defaultdict(list)
    for name in columns:
        arrays[re.sub(r"\[\d+\]$", "", name)].append(name)
    for name, elements in arrays.items():
        numbers, kind = np.stack([columns[each] for each in elements], axis=1), kinds[elements[0]]
        values: Values = numbers.ravel() != 0 if kind == "bool" else numbers.ravel()
        if kind == "char":
            values = texts([row.tobytes().partition(b"\0")[0] for row in numbers])
        elif elements != [name]:
            values = Arrays(np.full(len(numbers), len(elements)), values)
        parent, _, own = name.rpartition(".")
        (struct.setdefault(f"{parent}.", {}) if parent else struct)[own] = values
    return {name.removesuffix("."): values for name, values in struct.items()}
