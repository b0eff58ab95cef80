"""The L1 distance of two circuits, exact or within a tolerance."""

from pcdist.distance.exact import ExactL1
from pcdist.protocol.requests import ExactRequest
from pcdist_worker.kind import Kind, Workspace


def build(request: ExactRequest, workspace: Workspace) -> ExactL1:
    p, q = workspace.circuit(request.p), workspace.circuit(request.q)
    return ExactL1(p, q, request, work_limit_seconds=workspace.settings.max_exact_work_seconds)


kind = Kind("exact-l1", ExactRequest, build)
