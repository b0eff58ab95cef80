"""The L1 distance of two uploads, each a circuit or a dataset."""

from collections.abc import Callable

from pcdist.analysis.compare.comparing import comparing
from pcdist.analysis.compare.comparison import Comparison
from pcdist.computation import Computation
from pcdist.protocol.requests import CompareRequest
from pcdist.table.table import Table
from pcdist_worker.kind import Kind, Workspace
from pcdist_worker.learned import StoreKeeper


def build(
    request: CompareRequest,
    workspace: Workspace,
    *,
    temporary: bool = False,
    dataset: Callable[[str], Table] | None = None,
) -> Computation[Comparison]:
    """The circuits that it makes last only as long as the job, unless the user has asked a `learner` for them.

    `dataset` loads a table in place of the workspace.
    """
    dataset = dataset or workspace.dataset
    ids = {"p": request.p, "q": request.q}
    p, q = (dataset(id) if side in request.datasets else workspace.circuit(id) for side, id in ids.items())
    origin = request.learner.kind if request.learner else "illustration"
    keeper = StoreKeeper(workspace, origin, ids, temporary=temporary or request.learner is None)
    return comparing(p, q, request, keeper=keeper, work_limit_seconds=workspace.settings.max_exact_work_seconds)


kind = Kind("compare", CompareRequest, build)
