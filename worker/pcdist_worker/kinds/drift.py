"""Whether the sources of two datasets differ."""

from pcdist.analysis.drift.drifting import Drift
from pcdist.protocol.requests import DriftRequest
from pcdist_worker.kind import Kind, Workspace


def build(request: DriftRequest, workspace: Workspace) -> Drift:
    return Drift(workspace.dataset(request.p), workspace.dataset(request.q), request)


kind = Kind("drift", DriftRequest, build)
