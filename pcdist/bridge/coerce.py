"""Lets every public function take a circuit in any form in which users hold one."""

import os
from collections.abc import Callable
from typing import Any, Protocol

from pcdist.bridge.circuits import from_probabilistic_model, live_circuit
from pcdist.bridge.cirkit import from_cirkit
from pcdist.bridge.library import comes_from
from pcdist.bridge.pyjuice import from_pyjuice
from pcdist.bridge.scikit_learn import from_scikit_learn
from pcdist.bridge.spflow import from_spflow
from pcdist.circuit.circuit import Circuit
from pcdist.formats.files import load
from pcdist.formats.writing import Format, write_file


class LiveModel(Protocol):
    """A circuit or distribution of probabilistic-model. A fitted learner is taken too."""

    def probability_of_simple_event(self, event: Any) -> float: ...


class FittedMixture(Protocol):
    """A GaussianMixture or BayesianGaussianMixture of scikit-learn."""

    covariance_type: str


class TorchModel(Protocol):
    """A compiled circuit of cirkit or PyJuice, or a module of SPFlow 1."""

    training: bool


class JuiceNodes(Protocol):
    """The root of a circuit of PyJuice."""

    num_node_blocks: int


CircuitLike = Circuit | str | os.PathLike[str] | LiveModel | FittedMixture | TorchModel | JuiceNodes

_CONVERTERS: dict[str, Callable[[Any], Circuit]] = {
    "sklearn": from_scikit_learn,
    "cirkit": from_cirkit,
    "pyjuice": from_pyjuice,
    "spflow": from_spflow,
}


def as_circuit(anything: CircuitLike) -> Circuit:
    """A Circuit as it is, the one in the file at a path, or a live model of another library as ours."""
    if isinstance(anything, Circuit):
        return anything
    if isinstance(anything, str | os.PathLike):
        return load(anything)
    for package, convert in _CONVERTERS.items():
        if comes_from(anything, package):
            return convert(anything)
    return from_probabilistic_model(anything)


def to_probabilistic_model(circuit: CircuitLike) -> Any:
    """A live ProbabilisticCircuit. That library rounds the ends of intervals to about 7 digits."""
    return live_circuit(as_circuit(circuit))


def save(circuit: CircuitLike, path: str | os.PathLike[str], *, format: Format | None = None) -> None:
    """`pcdist.save(circuit, "monday.json")`. A name that ends in `.gz` is compressed.

    Without `format`, the suffixes `.psdd`, `.vtree`, `.dot` and `.gv` choose theirs, and any other our own JSON.
    """
    write_file(as_circuit(circuit), path, format)
