"""Makes and reads the digests of stored runs."""

import hashlib
import json
from collections.abc import Sequence
from functools import partial

from pcdist.analysis.check.checking import Checking
from pcdist.computation import Call, Computation, run
from pcdist.logs.history.digest import Digest, digest
from pcdist.logs.history.result import CheckResult
from pcdist.stages import Several
from pcdist_store.objects import DIGEST, StoredDigest
from pcdist_store.shelf import plain_id
from pcdist_worker.kind import Workspace


def digest_id(dataset: str, group: str | None) -> str:
    return hashlib.sha256(json.dumps(["digest", plain_id(dataset), group]).encode()).hexdigest()[:32]


def load_digest(workspace: Workspace, id: str) -> Digest:
    return Digest.restored(workspace.store.digests.load(id).state)


def in_one_step(checking: Checking) -> Computation[CheckResult]:
    """With stored digests it is quick, and its checkpoints would only copy them all into Redis."""
    return Call(partial(run, checking))


def digesting(datasets: Sequence[str], group: str | None, workspace: Workspace) -> Computation[object]:
    """Stores the digests of these datasets, each in a shard of its own."""

    def store(dataset: str) -> str:
        table = workspace.dataset(dataset)
        # An earlier run may be from before the model had a `group`.
        made = digest(table, group if group in table.variable_index else None)
        return workspace.save(DIGEST.pack(StoredDigest(digest_id(dataset, group), made.state())), temporary=True)

    return Several([Call(partial(store, dataset)) for dataset in datasets], list)
