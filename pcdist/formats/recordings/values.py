"""One field of many messages, as every decoder hands it over: in arrays, with the nesting of the message."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pcdist.circuit.circuit import Integers
from pcdist.formats.limits import Limits

LONGEST_LABEL = 200
"""Longer text is prose or a document, such as a robot's description. Decoders keep only one letter more."""
SHORT_ARRAY = 64
"""So many elements may each be a column. A humanoid has up to about fifty motors."""
NAMES = re.compile(r"(.*_)?names?")
"""A list of this name says what the elements of the arrays beside it are."""
_NOT_FINITE = ("NaN", "Infinity", "-Infinity")
"""JSON has no such numbers, so writers put them in quotes."""


class Texts(NamedTuple):
    codes: Integers
    labels: list[str]


class Arrays(NamedTuple):
    """An array in each message."""

    lengths: Integers
    elements: "Values | None"
    """Of all of them, end to end. None for raw bytes, such as a picture."""


class Sparse(NamedTuple):
    """A field that only some messages have."""

    rows: Integers
    values: "Values"


class Unread(NamedTuple):
    reason: str


Values: TypeAlias = NDArray[Any] | Texts | Arrays | Sparse | Unread | dict[str, "Values"]


class Decoded(NamedTuple):
    values: Values
    fits: NDArray[np.bool_]
    """For each message, whether it is among the values."""


class Undecodable(Exception):
    """Why a topic gives only its rate."""


def texts(cells: Sequence[str] | Sequence[bytes]) -> Texts:
    index = {cell: code for code, cell in enumerate(dict.fromkeys(cells))}
    codes = np.fromiter(map(index.__getitem__, cells), np.int64, len(cells))
    labels = [cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell) for cell in index]
    return Texts(codes, labels)


def positions_within(lengths: Integers) -> Integers:
    """For each element of arrays that lie end to end, its place in its own."""
    return np.arange(lengths.sum()) - np.repeat(lengths.cumsum() - lengths, lengths)


def from_objects(cells: list[Any], limits: Limits, depth: int = 0) -> Values:
    """From what JSON holds. A null counts as absent, and so does a cell of another type than most have."""
    limits.check("max_nesting", depth, "levels of nesting")
    by_type = defaultdict(list)
    cells = [float(cell) if type(cell) is str and cell in _NOT_FINITE else cell for cell in cells]
    for row, cell in enumerate(cells):
        if cell is not None:
            by_type[float if type(cell) is int else type(cell)].append(row)
    if not by_type:
        return np.full(len(cells), np.nan)
    kind, rows = max(by_type.items(), key=lambda each: len(each[1]))
    if len(rows) < len(cells):
        if kind is float:
            return np.array([float(cell) if _is_number(cell) else np.nan for cell in cells])
        return Sparse(np.array(rows), from_objects([cells[row] for row in rows], limits, depth))
    if kind is dict:
        return _from_records(cells, limits, depth)
    if kind is list:
        elements = from_objects([each for cell in cells for each in cell], limits, depth + 1)
        return Arrays(np.array([len(cell) for cell in cells]), elements)
    if kind is str:
        return texts([cell[: LONGEST_LABEL + 1] for cell in cells])
    if kind is bytes:
        return Unread("binary data")
    numbers = np.array(cells)
    return (
        numbers
        if numbers.dtype != object
        else np.array([cell if _is_number(cell) else np.nan for cell in cells], float)
    )


def _is_number(cell: Any) -> bool:
    return type(cell) is float or (type(cell) is int and abs(cell) < 1e308)


def _from_records(records: list[dict[str, Any]], limits: Limits, depth: int) -> Values:
    rows, cells = defaultdict(list), defaultdict(list)
    for row, record in enumerate(records):
        for key, cell in record.items():
            rows[key].append(row)
            cells[key].append(cell)
    limits.check("max_variables", len(rows), "fields in one topic")
    lists = [key for key, own in cells.items() if list in map(type, own)]
    if any(map(NAMES.fullmatch, lists)):
        # An absent list is an empty one, as in ROS, so that each stays beside its names.
        limits.check("max_json_values", len(lists) * len(records), "values")
        for key in lists:
            rows[key], cells[key] = list(range(len(records))), [record.get(key) or [] for record in records]
    fields = {key: from_objects(own, limits, depth + 1) for key, own in cells.items()}
    return {
        key: values if len(rows[key]) == len(records) else Sparse(np.array(rows[key]), values)
        for key, values in fields.items()
    }
