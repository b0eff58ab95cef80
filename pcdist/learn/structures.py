"""Whatever a learner can take its structure from."""

import os

from pcdist.bridge.coerce import CircuitLike, as_circuit
from pcdist.circuit.circuit import Circuit
from pcdist.circuit.regression import RegressionCircuit
from pcdist.formats.contents import file_bytes
from pcdist.formats.files import read_circuit
from pcdist.formats.recognition import looks_like_regression
from pcdist.formats.regression import read_regression


def as_structure(source: CircuitLike | RegressionCircuit) -> Circuit:
    """A circuit or a regression circuit, or the file of either."""
    if isinstance(source, str | os.PathLike):
        data = file_bytes(source)
        source = read_regression(data) if looks_like_regression(data) else read_circuit(data)
    return source.structure if isinstance(source, RegressionCircuit) else as_circuit(source)
