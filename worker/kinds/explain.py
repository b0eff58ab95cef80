"""Where two circuits differ."""

from pcdist.client.requests import ExplainRequest
from pcdist.distance.explain.computation import Explaining
from worker.kind import Kind, Workspace


def build(request: ExplainRequest, workspace: Workspace) -> Explaining:
    return Explaining(workspace.circuit(request.p), workspace.circuit(request.q), request)


kind = Kind("explain", ExplainRequest, build)
