"""The event on which one circuit is denser than another."""

from pcdist.client.requests import HigherDensityRequest
from pcdist.distance.higher_density.computation import HigherDensity
from worker.kind import Kind, Workspace


def build(request: HigherDensityRequest, workspace: Workspace) -> HigherDensity:
    return HigherDensity(workspace.circuit(request.p), workspace.circuit(request.q), request)


kind = Kind("higher-density-event", HigherDensityRequest, build)
