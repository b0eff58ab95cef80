"""The event on which one circuit is denser than another."""

from pcdist.distance.higher_density.halving import HigherDensity
from pcdist.protocol.requests import HigherDensityRequest
from pcdist_worker.kind import Kind, Workspace


def build(request: HigherDensityRequest, workspace: Workspace) -> HigherDensity:
    return HigherDensity(workspace.circuit(request.p), workspace.circuit(request.q), request)


kind = Kind("higher-density-event", HigherDensityRequest, build)
