"""Checks a circuit's structural properties."""

from pcdist.bridge.coerce import CircuitLike, as_circuit
from pcdist.circuit.circuit import Circuit, derived
from pcdist.circuit.compact import compact, merges_overlaps
from pcdist.circuit.pairing.pairs import children_meet
from pcdist.circuit.scopes import follows_one_vtree
from pcdist.circuit.structure import Properties


def properties(circuit: CircuitLike) -> Properties:
    """`pcdist.properties(circuit).deterministic`. A circuit that is not smooth and decomposable never loads."""
    return _properties(as_circuit(circuit))


@derived
def _properties(circuit: Circuit) -> Properties:
    return Properties(
        smooth=True,
        decomposable=True,
        deterministic=not merges_overlaps(circuit) and is_deterministic(compact(circuit)),
        structured_decomposable=follows_one_vtree(circuit),
    )


@derived
def is_deterministic(circuit: Circuit) -> bool | None:
    """Of a compact circuit, up to sets without mass, such as the common end of two intervals."""
    meet = children_meet(circuit)
    return None if meet is None else not meet
