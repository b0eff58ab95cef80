"""The L1 distances of all pairs among many circuits."""

from pcdist.analysis.matrix.all_pairs import L1Matrix
from pcdist.protocol.requests import MatrixRequest
from pcdist_worker.kind import Kind, Workspace


def build(request: MatrixRequest, workspace: Workspace) -> L1Matrix:
    circuits = [workspace.circuit(id) for id in request.circuits]
    return L1Matrix(circuits, request, work_limit_seconds=workspace.settings.max_exact_work_seconds)


kind = Kind("l1-matrix", MatrixRequest, build)
