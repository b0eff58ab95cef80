"""The L1 distance of two uploads, each a circuit or a dataset to learn one from."""

from pcdist.analysis.compare.comparing import Comparing
from pcdist.protocol.requests import CompareRequest
from pcdist_worker.kind import Kind, Workspace
from pcdist_worker.learned import StoreKeeper


def build(request: CompareRequest, workspace: Workspace) -> Comparing:
    ids = {"p": request.p, "q": request.q}
    p, q = (
        workspace.dataset(id) if side in request.datasets else workspace.circuit(id) for side, id in ids.items()
    )
    keeper = StoreKeeper(workspace, request.learner.kind, ids)
    return Comparing(p, q, request, keeper=keeper, work_limit_seconds=workspace.settings.max_exact_work_seconds)


kind = Kind("compare", CompareRequest, build)
