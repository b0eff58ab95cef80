"""Rows as users hold them, read into the array that `evaluate` takes."""

import math
import reprlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from pcdist.circuit.circuit import Circuit, Floats
from pcdist.circuit.variables import LARGEST_INTEGER, Label, Variable
from pcdist.errors import InvalidQuery
from pcdist.queries.values import encode, find_variable

RowsLike = Any
"""Maps from variables to values, a polars or pandas data frame, or an array with the columns x1, x2, …"""


def encode_rows(circuit: Circuit, rows: RowsLike) -> Floats:
    """NaN stands for a variable that is absent or None, and for a missing cell of a data frame."""
    if hasattr(rows, "columns"):
        return _from_frame(circuit, rows)
    if getattr(rows, "ndim", 0) == 2:
        return _from_array(circuit, np.asarray(rows))
    if isinstance(rows, Mapping | str) or not isinstance(rows, Iterable):
        raise InvalidQuery("Rows are a data frame, or a list of maps from variables to values.")
    rows = list(rows)
    array = np.full((len(rows), len(circuit.variables)), math.nan)
    for number, row in enumerate(rows):
        if not isinstance(row, Mapping):
            raise InvalidQuery(f"rows[{number}] must map variables to values, but is {reprlib.repr(row)}.")
        try:
            for name, value in row.items():
                index = find_variable(circuit, name)
                if value is not None:
                    array[number, index] = encode(circuit.variables[index], value)
        except InvalidQuery as error:
            raise InvalidQuery(f"In rows[{number}]: {error}") from None
    return array


def decode_rows(circuit: Circuit, rows: Floats) -> list[dict[str, Label]]:
    names = [variable.name for variable in circuit.variables]
    columns = [map(each.decode, column) for each, column in zip(circuit.variables, rows.T.tolist(), strict=True)]
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def _from_frame(circuit: Circuit, frame: Any) -> Floats:
    array = np.full((len(frame), len(circuit.variables)), math.nan)
    for name in frame.columns:
        index = find_variable(circuit, name)
        variable, column = circuit.variables[index], frame[name]
        cells = column.to_numpy()
        if _are_encoded(variable, cells):
            array[:, index] = cells
        else:
            missing = column.isna().to_list() if hasattr(column, "isna") else column.is_null().to_list()
            array[:, index] = _encoded_cells(variable, column.to_list(), missing)
    return array


def _from_array(circuit: Circuit, rows: np.ndarray) -> Floats:
    if rows.shape[1] != len(circuit.variables):
        raise InvalidQuery(
            f"The array has {rows.shape[1]} columns, but the circuit has {len(circuit.variables)} variables."
        )
    columns = np.empty(rows.shape[::-1])
    for number, cells in enumerate(np.ascontiguousarray(rows.T), 1):
        variable = circuit.variables[index := find_variable(circuit, f"x{number}")]
        is_encoded = _are_encoded(variable, cells)
        columns[index] = (
            cells if is_encoded else _encoded_cells(variable, cells.tolist(), [cell is None for cell in cells])
        )
    return columns.T


def _are_encoded(variable: Variable, cells: np.ndarray) -> bool:
    """Whether the cells are numbers that the variable takes as they are."""
    if variable.kind == "symbolic" or cells.dtype.kind not in "fiu" or np.isinf(cells).any():
        return False
    return variable.kind == "continuous" or not ((cells > np.floor(cells)) | (abs(cells) > LARGEST_INTEGER)).any()


def _encoded_cells(variable: Variable, cells: Sequence[Any], missing: Iterable[Any]) -> list[float]:
    numbers: list[float] = []
    try:
        for cell, is_missing in zip(cells, missing, strict=True):
            numbers.append(math.nan if is_missing or cell != cell else encode(variable, cell))
    except InvalidQuery as error:
        raise InvalidQuery(f"In rows[{len(numbers)}]: {error}") from None
    return numbers
