"""The result cache. A request's key leaves out its time limit, so that a longer one can go on from a shorter."""

from typing import NamedTuple

from pcdist.computation import Round, Shard
from pcdist.runtime.base_models import Options, Result
from pcdist_store.cache import Entry, content_key
from pcdist_store.shelf import digests
from pcdist_store.store import Store
from pcdist_worker.kind import Workspace


class CachedResult(NamedTuple):
    result: str
    inputs: list[str]
    outputs: list[str]
    digests: list[str]
    """Of the inputs and outputs. The result holds only while they are stored as they were."""
    time_limit: float | None
    """The longest limit that the result answers; None for any."""


class Results:
    """What earlier jobs left for one request."""

    def __init__(self, store: Store, kind: str, request: Options) -> None:
        self._store = store
        self.time_limit: float | None = getattr(request, "time_limit", None)
        self._key = content_key(kind, request.model_dump(exclude={"time_limit"}))

    def result(self) -> CachedResult | None:
        if (entry := self._store.cache.get(f"result:{self._key}")) is None:
            return None
        cached = CachedResult(*entry)
        if self._allows_more_than(cached.time_limit):
            return None
        return cached if digests(self._store.redis, cached.inputs + cached.outputs) == cached.digests else None

    def entry(self, result: Result, workspace: Workspace, *, complete: bool) -> Entry:
        """What the cache keeps of a result, which is `complete` if more time would not change it."""
        if "cached" in type(result).model_fields:
            result = result.model_copy(update={"cached": True})
        limit = None if complete else self.time_limit
        inputs, outputs = list(workspace.inputs), workspace.outputs
        found = digests(self._store.redis, inputs + outputs)
        entry = CachedResult(result.model_dump_json(), inputs, outputs, found, limit)
        return self._store.cache.entry(f"result:{self._key}", entry)

    def checkpoint(self) -> tuple[Round, float] | None:
        """The round in which an earlier job ran out of time, and the seconds that it had computed."""
        if (entry := self._store.cache.get(f"checkpoint:{self._key}")) is None:
            return None
        summary, shards, seconds, earlier_limit = entry
        # With less time, a computation may not even plan the method that the checkpoint is in.
        if not self._allows_more_than(earlier_limit):
            return None
        return Round(summary, [Shard(*shard) for shard in shards]), seconds

    def keep_checkpoint(self, last: Round, seconds: float) -> None:
        self._store.cache.put(f"checkpoint:{self._key}", [last.summary, last.shards, seconds, self.time_limit])

    def _allows_more_than(self, earlier_limit: float | None) -> bool:
        return earlier_limit is not None and (self.time_limit is None or self.time_limit > earlier_limit)
