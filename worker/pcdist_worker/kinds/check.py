"""A run against healthy runs, each a dataset or a model's version."""

from functools import partial

from pcdist.analysis.check.checking import Checking, Run
from pcdist.computation import Computation
from pcdist.errors import InvalidInput
from pcdist.logs.history.result import CheckResult
from pcdist.protocol.requests import CheckRequest
from pcdist.protocol.resources import VersionName
from pcdist.stages import Stage, Stages
from pcdist_store.store import Store
from pcdist_worker.digests import digest_id, digesting, in_one_step, load_digest
from pcdist_worker.kind import Kind, Workspace


def pin(request: CheckRequest, store: Store) -> CheckRequest:
    """Every run gets a name. A version whose rows are gone is checked by its digest."""
    ids, names = [], []
    for id, name in zip([*request.baseline, request.run], request.names, strict=True):
        if isinstance(id, VersionName):
            files = store.models.files(id, or_digest=True)
            if not (stored := files.dataset or files.digest):
                raise InvalidInput(f"{id} has no log, and a check is of logs. For circuits, use `compare`.")
            id, name = stored, f"{id.partition('@')[0]}@{files.version}"
        ids.append(id)
        names.append(name or store.datasets.details(id).name or id[:8])
    return request.model_copy(update={"baseline": ids[:-1], "run": ids[-1], "names": names})


def build(request: CheckRequest, workspace: Workspace) -> Computation[CheckResult]:
    store, ids = workspace.store, [*request.baseline, request.run]
    digests = {id for id in ids if store.digests.has(id)}
    for id in ids:
        workspace.reserve(store.digests if id in digests else store.datasets, id)
    baseline = [
        Run(name, partial(load_digest, workspace, id if id in digests else digest_id(id, request.group)))
        for id, name in zip(request.baseline, request.names, strict=False)
    ]
    read = partial(load_digest, workspace) if request.run in digests else workspace.dataset
    checking = Checking(baseline, Run(request.names[-1], partial(read, request.run)), request)
    missing = digesting([id for id in request.baseline if id not in digests], request.group, workspace)
    return Stages([Stage("digesting", missing), Stage("check", in_one_step(checking))], lambda result, _: result)


kind = Kind("check", CheckRequest, build, pin=pin)
