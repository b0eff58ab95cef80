"""New names for a circuit's variables or a table's columns."""

from collections.abc import Mapping
from dataclasses import replace
from typing import overload

from pcdist.bridge.coerce import CircuitLike, as_circuit
from pcdist.circuit.circuit import Circuit
from pcdist.circuit.renaming import renamed_circuit, renamed_variables
from pcdist.table.table import Table


@overload
def rename(source: Table, names: Mapping[str, str] | None) -> Table: ...
@overload
def rename(source: CircuitLike, names: Mapping[str, str] | None) -> Circuit: ...
def rename(source: CircuitLike | Table, names: Mapping[str, str] | None) -> Circuit | Table:
    """The same circuit or table, with other names for some of its variables.

        pcdist.save(pcdist.rename(model, {"x1": "speed", "x2": "force"}), "monday.json")

    Args:
        source: A circuit in any form, or a `Table`.
        names: Maps old names to new ones. The others stay.

    Raises:
        InvalidQuery: If an old name is unknown, or two variables would have the same name.
    """
    if not isinstance(source, Table):
        return renamed_circuit(as_circuit(source), names)
    if not names:
        return source
    return replace(
        source,
        variables=tuple(renamed_variables(source.variables, names, source.left_out)),
        declared=frozenset(names.get(name, name) for name in source.declared),
        left_out={names.get(name, name): reason for name, reason in source.left_out.items()},
        first_gaps={names.get(name, name): place for name, place in source.first_gaps.items()},
        times=source.times and (names.get(source.times[0], source.times[0]), source.times[1]),
    )
