"""Checks a circuit's structural properties."""

from pcdist.bridge.coerce import CircuitLike, as_circuit
from pcdist.circuit.circuit import Circuit, derived
from pcdist.circuit.pairing.pairs import determinism
from pcdist.circuit.scopes import follows_one_vtree
from pcdist.queries.answers import Properties


def properties(circuit: CircuitLike) -> Properties:
    """`pcdist.properties(circuit).deterministic`. A circuit that is not smooth and decomposable never loads."""
    return _properties(as_circuit(circuit))


@derived
def _properties(circuit: Circuit) -> Properties:
    return Properties(
        smooth=True,
        decomposable=True,
        deterministic=determinism(circuit),
        structured_decomposable=follows_one_vtree(circuit),
    )
