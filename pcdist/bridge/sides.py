"""The two sides of a comparison, from whatever forms a Python program holds them in."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from pcdist.bridge.coerce import as_circuit
from pcdist.circuit.circuit import Circuit
from pcdist.circuit.variables import Kind
from pcdist.formats.circuit_or_table import load_circuit_or_table, read_circuit_or_table
from pcdist.formats.pm.hashes import LabelHashes
from pcdist.formats.tables.options import SideOptions, kinds_before, naming_side
from pcdist.table.table import Table

Side = Circuit | Table


def read_sides(
    p: Any,
    q: Any,
    options: SideOptions,
    kinds: Mapping[str, Kind],
    label_hashes: tuple[LabelHashes | None, ...] = (None, None),
    rename: Mapping[str, str] | None = None,
) -> tuple[Side, Side]:
    """`kinds` hold for a table that is yet to be typed, where the options name no others."""
    first = _side("p", p, options, kinds, label_hashes[0])
    options = options.paced(first.row_rate) if isinstance(first, Table) else options
    return first, _side("q", q, options, kinds_before(rename, kinds), label_hashes[1])


def _side(
    side: str, source: Any, options: SideOptions, kinds: Mapping[str, Kind], label_hashes: LabelHashes | None
) -> Side:
    if isinstance(source, Table | Mapping | list | tuple | np.ndarray) or hasattr(source, "columns"):
        return _table(side, source, options, kinds)
    with naming_side(side):
        if isinstance(source, str | os.PathLike):
            return load_circuit_or_table(source, label_hashes=label_hashes, table=options.of(side, kinds))
        if isinstance(source, bytes):
            return read_circuit_or_table(source, label_hashes=label_hashes, table=options.of(side, kinds))
    return as_circuit(source)


def _table(side: str, source: Any, options: SideOptions, kinds: Mapping[str, Kind]) -> Table:
    from pcdist.bridge.tables import as_table  # It imports polars, which two circuits do not need.

    with naming_side(side):
        return as_table(source, **dict(options.of(side, {} if isinstance(source, Table) else kinds)))
