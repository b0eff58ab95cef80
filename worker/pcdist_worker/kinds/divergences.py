"""The divergences of two circuits other than L1."""

from pcdist.distance.divergences.measuring import DivergenceComputation
from pcdist.protocol.requests import DivergenceRequest
from pcdist_worker.kind import Kind, Workspace


def build(request: DivergenceRequest, workspace: Workspace) -> DivergenceComputation:
    return DivergenceComputation(workspace.circuit(request.p), workspace.circuit(request.q), request)


kind = Kind("divergences", DivergenceRequest, build)
