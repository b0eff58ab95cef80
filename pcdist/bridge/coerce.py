"""Lets every public function take a circuit in any form in which users hold one."""

import os
from typing import Any, Protocol

from pcdist.circuit.circuit import Circuit
from pcdist.errors import InvalidInput
from pcdist.formats.files import load


class LiveModel(Protocol):
    """A circuit, learner or distribution of probabilistic-model."""

    def to_json(self) -> dict[str, Any]: ...


CircuitLike = Circuit | str | os.PathLike[str] | LiveModel


def as_circuit(anything: CircuitLike) -> Circuit:
    """A Circuit as it is, the one in the file at a path, or a live model of probabilistic-model as ours."""
    if isinstance(anything, Circuit):
        return anything
    if isinstance(anything, str | os.PathLike):
        return load(anything)
    raise InvalidInput(
        f"Expected a circuit, a path or a probabilistic-model object, not {type(anything).__name__}."
    )
