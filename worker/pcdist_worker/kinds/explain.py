"""Where two circuits differ."""

from pcdist.analysis.explain.explaining import Explaining
from pcdist.protocol.requests import ExplainRequest
from pcdist_worker.kind import Kind, Workspace


def build(request: ExplainRequest, workspace: Workspace) -> Explaining:
    return Explaining(workspace.circuit(request.p), workspace.circuit(request.q), request)


kind = Kind("explain", ExplainRequest, build)
