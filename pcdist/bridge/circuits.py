"""Live circuits of probabilistic-model to and from ours. Both ways lead through that library's JSON."""

import json
from typing import Any

import numpy as np

from pcdist.bridge.library import comes_from, from_json, imported, installed_dialect, plain_label, to_json
from pcdist.circuit.circuit import Circuit
from pcdist.errors import InvalidInput, Unsupported
from pcdist.formats.files import read_circuit


def from_probabilistic_model(model: Any) -> Circuit:
    """A live circuit, fitted learner or single distribution as a Circuit, under any hash seed."""
    model = _model(model)
    try:
        saved = json.dumps(to_json(model), default=plain_label)
    except Unsupported:
        raise
    except Exception as error:
        raise Unsupported(
            f"probabilistic-model cannot describe this {type(model).__name__}: {error!r}."
        ) from error
    return read_circuit(saved.encode(), label_hashes=label_hashes(model))


def live_circuit(circuit: Circuit) -> Any:
    _check_single_precision(circuit)
    imported("probabilistic_model.probabilistic_circuit.rx.probabilistic_circuit")
    return from_json(installed_dialect().circuit(circuit))


def label_hashes(model: Any) -> dict[str, str]:
    """Each text label's hash in this process, which a file that this process saves needs in any other."""
    labels = [
        label for variable in _model(model).variables for label in getattr(variable.domain, "all_elements", ())
    ]
    return {text: str(hash(label)) for label in labels if isinstance(text := plain_label(label), str)}


def _model(anything: Any) -> Any:
    if not comes_from(anything, "probabilistic_model"):
        raise InvalidInput(
            f"Expected a circuit, a path or a probabilistic-model object, not {type(anything).__name__}."
        )
    if hasattr(anything, "subcircuits"):
        raise InvalidInput("This is one unit of a circuit. Pass its `probabilistic_circuit`.")
    model = getattr(anything, "probabilistic_circuit", anything)
    if model is None:
        raise InvalidInput(f"The {type(anything).__name__} has no circuit yet. Fit it first.")
    return model


def _check_single_precision(circuit: Circuit) -> None:
    """random-events keeps the ends of an interval in 32 bits."""
    lower, upper = circuit.intervals.lower, circuit.intervals.upper
    with np.errstate(all="ignore"):
        width = upper.astype(np.float32).astype(np.float64) - lower.astype(np.float32)
    if len(lost := np.flatnonzero(~(width > 0) | (np.isinf(width) & np.isfinite(upper - lower)))):
        owner = np.repeat(circuit.graph.variable, np.diff(circuit.intervals.start))[lost[0]]
        raise Unsupported(
            f"The interval from {lower[lost[0]]} to {upper[lost[0]]} of {circuit.variables[owner].name!r} does "
            "not fit the 32-bit numbers of random-events. Shift or rescale that variable."
        )
