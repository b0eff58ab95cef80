"""Whether the sources of two datasets differ, or a circuit and the source of a dataset."""

from pcdist.analysis.drift.drifting import Drift
from pcdist.protocol.requests import DriftRequest
from pcdist_worker.kind import Kind, Workspace


def build(request: DriftRequest, workspace: Workspace) -> Drift:
    p, q = (
        workspace.circuit(id) if workspace.store.circuits.has(id) else workspace.dataset(id)
        for id in (request.p, request.q)
    )
    return Drift(p, q, request)


kind = Kind("drift", DriftRequest, build)
