"""Where a computation puts a circuit that its later rounds need, so that checkpoints hold only the id."""

from dataclasses import replace
from typing import Protocol

from pcdist.circuit.circuit import Circuit
from pcdist.table.table import Table


class Keeper(Protocol):
    def keep(self, circuit: Circuit, source: str) -> None:
        """`source` names the argument that the circuit was learned from, such as "p"."""

    def circuit(self, id: str) -> Circuit: ...


class MemoryKeeper:
    """For a computation that runs in one process."""

    def __init__(self) -> None:
        self._circuits: dict[str, Circuit] = {}

    def keep(self, circuit: Circuit, source: str) -> None:
        self._circuits[circuit.id] = circuit

    def circuit(self, id: str) -> Circuit:
        return self._circuits[id]


def with_warnings_of(table: Table, circuit: Circuit) -> Circuit:
    """What was noticed while reading a table stays with the circuit that is learned from it."""
    return replace(circuit, warnings=tuple(dict.fromkeys(table.warnings + circuit.warnings)))
