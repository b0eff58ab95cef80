"""The result cache. A request's key leaves out its time limit, so that a longer one can go on from a shorter."""

import json
from collections.abc import Mapping
from typing import NamedTuple

from pcdist.protocol.resources import JobFile
from pcdist.runtime.base_models import Options, Result
from pcdist_store.cache import Entry, content_key
from pcdist_store.checkpoints import Checkpoint
from pcdist_store.shelf import digests, with_plain_ids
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


def result_key(kind: str, request: Options, files: Mapping[str, JobFile]) -> str:
    """A result repeats the warnings of its files, but not their names."""
    asked = json.dumps(with_plain_ids(request.model_dump(exclude={"time_limit"})), sort_keys=True)
    return content_key(kind, asked, [file.warnings for file in files.values()])


class Results:
    """What earlier jobs left for one request."""

    def __init__(self, store: Store, key: str, request: Options) -> None:
        self._store = store
        self._key = key
        self.time_limit: float | None = getattr(request, "time_limit", None)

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

    def checkpoint(self, *, may_extend: bool) -> Checkpoint | None:
        """Where an earlier job with this time limit stopped, or if `may_extend`, one with a shorter limit."""
        if (found := self._store.checkpoints.find(self._key)) is None:
            return None
        # With less time, a computation may not even plan the method that the checkpoint is in.
        fits = found.time_limit == self.time_limit or (may_extend and self._allows_more_than(found.time_limit))
        return found if fits else None

    def _allows_more_than(self, earlier_limit: float | None) -> bool:
        return earlier_limit is not None and (self.time_limit is None or self.time_limit > earlier_limit)
