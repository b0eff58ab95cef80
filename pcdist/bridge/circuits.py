"""Live circuits of probabilistic-model to and from ours. Both ways lead through the shape of its files."""

import numbers
from typing import Any

import numpy as np

from pcdist.bridge.library import comes_from, from_json, imported, installed_dialect, plain_label
from pcdist.circuit.circuit import Circuit
from pcdist.circuit.spans import owners
from pcdist.errors import InvalidInput, Unsupported
from pcdist.formats.limits import DEFAULT_LIMITS
from pcdist.formats.pm.hashes import checked_hashes
from pcdist.formats.pm.reader import UNLAYERING, read_document

_TAG = "__json_type__"


def from_probabilistic_model(model: Any) -> Circuit:
    """A live circuit, fitted learner or single distribution as a Circuit, under any hash seed.

    The library's own `to_json` is not used: it fails on NumPy labels, and repeats all labels for each label.
    """
    model = _model(model)
    if not hasattr(model, "graph"):
        nodes, edges = {"0": {_TAG: "LeafUnit", "distribution": _distribution(model)}}, []
    else:
        nodes = {str(unit.index): _unit(unit) for unit in model.nodes()}
        edges = [(parent.index, child.index, _log_weight(weight)) for parent, child, weight in model.edges()]
    document = {"index_to_node_map": nodes, "edges": edges}
    return read_document(document, checked_hashes(label_hashes(model)), DEFAULT_LIMITS)


def live_circuit(circuit: Circuit) -> Any:
    _check_single_precision(circuit)
    imported("probabilistic_model.probabilistic_circuit.rx.probabilistic_circuit")
    return from_json(installed_dialect().circuit(circuit))


def label_hashes(model: Any) -> dict[str, str]:
    """Each text label's hash in this process, which a file that this process saves needs in any other."""
    model = _model(model)
    leaves = (
        [unit for unit in model.nodes() if hasattr(unit, "distribution")] if hasattr(model, "graph") else [model]
    )
    domains = [variable.domain for leaf in leaves for variable in leaf.variables]
    labels = {label for domain in domains for label in getattr(domain, "all_elements", ())}
    return {text: str(hash(label)) for label in labels if isinstance(text := plain_label(label), str)}


def _model(anything: Any) -> Any:
    if not comes_from(anything, "probabilistic_model"):
        raise InvalidInput(
            "Expected a circuit, a path, or a model of probabilistic-model, scikit-learn, cirkit, PyJuice or "
            f"SPFlow 1, not {type(anything).__name__}."
        )
    if hasattr(anything, "subcircuits"):
        raise InvalidInput("This is one unit of a circuit. Pass its `probabilistic_circuit`.")
    model = getattr(anything, "probabilistic_circuit", anything)
    if model is None:
        raise InvalidInput(f"The {type(anything).__name__} has no circuit yet. Fit it first.")
    if hasattr(model, "to_rustworkx") or hasattr(model, "to_nx"):
        raise Unsupported(f"This is a layered circuit of probabilistic-model. {UNLAYERING}")
    is_leaf = hasattr(model, "variable") or hasattr(model, "covariance")
    if not (comes_from(model.graph, "rustworkx") if hasattr(model, "graph") else is_leaf):
        raise Unsupported(
            f"A live {type(model).__name__} of this kind cannot be read. Pass a circuit of release 7.1 or later, "
            "from `probabilistic_circuit.rx`, or save an older one as JSON and load that."
        )
    return model


def _unit(unit: Any) -> dict[str, Any]:
    if hasattr(unit, "distribution"):
        return {_TAG: "LeafUnit", "distribution": _distribution(unit.distribution)}
    inner = [base.__name__ for base in type(unit).__mro__ if base.__name__ in ("SumUnit", "ProductUnit")]
    return {_TAG: inner[0] if inner else type(unit).__name__}


def _log_weight(weight: Any) -> float | None:
    return None if weight is None or isinstance(weight, bool) else float(weight)


def _distribution(distribution: Any) -> dict[str, Any]:
    if type(distribution).__name__ == "MultivariateGaussianDistribution":
        return {
            _TAG: type(distribution).__name__,
            "variables": [{_TAG: type(each).__name__, "name": each.name} for each in distribution.variables],
            "mean": distribution.mean.tolist(),
            "covariance": {"lower_triangle": distribution.covariance.lower_triangle.tolist()},
        }
    if not hasattr(distribution, "variable"):
        raise Unsupported(
            f"A leaf holds a {type(distribution).__name__}, which is neither of one variable nor a plain Gaussian."
        )
    variable = distribution.variable
    labels = [plain_label(label) for label in getattr(variable.domain, "all_elements", ())]
    domain = {"simple_sets": [{"content": labels}]}
    fields: dict[str, Any] = {"variable": {_TAG: type(variable).__name__, "name": variable.name, "domain": domain}}
    for name in ("location", "scale"):
        if isinstance(value := getattr(distribution, name, None), numbers.Real):
            fields[name] = float(value)
    if (ends := getattr(distribution, "interval", None)) is not None:
        fields["interval"] = {
            "lower": ends.lower,
            "upper": ends.upper,
            "left": ends.left.name,
            "right": ends.right.name,
        }
    if (probabilities := getattr(distribution, "probabilities", None)) is not None:
        fields["probabilities"] = [
            (int(key) if isinstance(key, numbers.Integral) else hash(key) if labels else key, float(probability))
            for key, probability in probabilities.items()
        ]
    return {_TAG: type(distribution).__name__, **fields}


def _check_single_precision(circuit: Circuit) -> None:
    """random-events keeps the ends of an interval in 32 bits."""
    lower, upper = circuit.intervals.lower, circuit.intervals.upper
    with np.errstate(all="ignore"):
        width = upper.astype(np.float32).astype(np.float64) - lower.astype(np.float32)
    if len(lost := np.flatnonzero(~(width > 0) | (np.isinf(width) & np.isfinite(upper - lower)))):
        owner = circuit.graph.variable[owners(circuit.intervals.start)[lost[0]]]
        raise Unsupported(
            f"The interval from {lower[lost[0]]} to {upper[lost[0]]} of {circuit.variables[owner].name!r} does "
            "not fit the 32-bit numbers of random-events. Shift or rescale that variable."
        )
