"""A circuit learned from a dataset, and its log-likelihoods."""

from pcdist.circuit.circuit import Circuit
from pcdist.learn.training import Training
from pcdist.protocol.requests import LearnRequest
from pcdist_worker.kind import Kind, Workspace
from pcdist_worker.learned import StoreKeeper


def build(request: LearnRequest, workspace: Workspace) -> Training:
    ids = {"train": request.dataset, "validation": request.validation, "test": request.test}
    tables = {role: workspace.dataset(id) for role, id in ids.items() if id}
    keeper = StoreKeeper(workspace, request.learner.kind, {"train": request.dataset}, request.name)
    structure = _structure(request.structure, workspace) if request.structure else None
    return Training(request.learner, tables, keeper, structure=structure)


def _structure(id: str, workspace: Workspace) -> Circuit:
    regressions = workspace.store.regression_circuits
    if regressions.has(id):
        return workspace.load(regressions, id).structure
    return workspace.circuit(id)


kind = Kind("learn", LearnRequest, build)
