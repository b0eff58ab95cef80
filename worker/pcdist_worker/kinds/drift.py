"""Whether two datasets differ by more than retraining explains."""

from pcdist.analysis.drift.resplits import Drift
from pcdist.protocol.requests import DriftRequest
from pcdist_worker.kind import Kind, Workspace


def build(request: DriftRequest, workspace: Workspace) -> Drift:
    return Drift(workspace.dataset(request.p), workspace.dataset(request.q), request)


kind = Kind("drift", DriftRequest, build)
