"""Whether two datasets differ by more than retraining explains."""

from pcdist.client.requests import DriftRequest
from pcdist.distance.drift.computation import Drift
from worker.kind import Kind, Workspace


def build(request: DriftRequest, workspace: Workspace) -> Drift:
    return Drift(workspace.dataset(request.p), workspace.dataset(request.q), request)


kind = Kind("drift", DriftRequest, build)
