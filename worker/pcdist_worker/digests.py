"""Makes and reads the digests of stored runs."""

import hashlib
import json
import math
from collections.abc import Sequence

from pcdist.analysis.check.checking import Checking
from pcdist.computation import Call, Computation, Nested, Report, Round, Shard, State
from pcdist.logs.history.digest import Digest, digest
from pcdist.logs.history.result import CheckResult
from pcdist_store.objects import DIGEST, StoredDigest
from pcdist_store.shelf import plain_id
from pcdist_worker.kind import Workspace


def digest_id(dataset: str, group: str | None) -> str:
    return hashlib.sha256(json.dumps(["digest", plain_id(dataset), group]).encode()).hexdigest()[:32]


def load_digest(workspace: Workspace, id: str) -> Digest:
    return Digest.restored(workspace.store.digests.load(id).state)


def in_one_step(checking: Checking) -> Computation[CheckResult | None]:
    """With stored digests it is quick, and its checkpoints would only copy them all into Redis."""
    return Call(lambda: Nested(checking).step(None, math.inf)[1].result)


class Digesting(Computation[None]):
    """Stores the digests of these datasets, each in a shard of its own."""

    def __init__(self, datasets: Sequence[str], group: str | None, workspace: Workspace) -> None:
        self._datasets, self._group, self._workspace = datasets, group, workspace

    def start(self) -> Round:
        return Round({}, [Shard({"dataset": id}) for id in self._datasets])

    def advance(self, state: State, seconds: float) -> Shard:
        table = self._workspace.dataset(state["dataset"])
        # An earlier run may be from before the model had a `group`.
        made = digest(table, self._group if self._group in table.variable_index else None)
        stored = StoredDigest(digest_id(state["dataset"], self._group), made.state())
        self._workspace.save(DIGEST.pack(stored), temporary=True)
        return Shard(state, finished=True)

    def report(self, current: Round) -> Report[None]:
        return Report(1 - sum(not shard.finished for shard in current.shards) / len(self._datasets), None)

    def conclude(self, last: Round, seconds: float) -> None:
        pass
