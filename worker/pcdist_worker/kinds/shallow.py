"""A circuit as one sum of products of leaves."""

from pcdist.circuit.circuit import Circuit
from pcdist.protocol.requests import NewCircuit, ShallowRequest
from pcdist.queries.shallow import Shallowing
from pcdist_worker.kind import Kind, Workspace


def build(request: ShallowRequest, workspace: Workspace) -> Shallowing:
    return Shallowing(workspace.circuit(request.circuit), request)


def publish(circuit: Circuit, request: ShallowRequest, workspace: Workspace) -> NewCircuit:
    name = request.name or f"shallow {workspace.circuit_name(request.circuit)}"
    return NewCircuit(circuit=workspace.save_circuit(circuit, name))


kind = Kind("shallow", ShallowRequest, build, publish)
