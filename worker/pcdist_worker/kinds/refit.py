"""A circuit's nodes with parameters from a dataset, stored."""

from pcdist.computation import Computation
from pcdist.learn.refit.options import Refitted
from pcdist.learn.refit.refitting import Refit
from pcdist.learn.whole_refit import refitting
from pcdist.protocol.requests import RefitRequest
from pcdist_worker.kind import Kind, Workspace


def build(request: RefitRequest, workspace: Workspace) -> Computation[Refit]:
    circuit, train = workspace.circuit(request.circuit), workspace.dataset(request.dataset)
    validation = workspace.dataset(request.validation) if request.validation else None
    return refitting(circuit, train, validation, request)


def publish(value: Refit, request: RefitRequest, workspace: Workspace) -> Refitted:
    circuit, refitted = value
    workspace.save_circuit(circuit, request.name or f"refitted {workspace.circuit_name(request.circuit)}")
    return refitted


kind = Kind("refit", RefitRequest, build, publish)
