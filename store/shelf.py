"""Immutable objects that are named by their content and never expire, such as circuits."""

import json
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from cachetools import LRUCache
from pydantic_core import to_json
from redis import Redis

from pcdist.client.errors import InUse, NotFound
from pcdist.client.models import Page, Stored
from store import blobs, codec
from store.scripts import Script


class Identified(Protocol):
    @property
    def id(self) -> str: ...


Value = TypeVar("Value", bound=Identified)
Details = TypeVar("Details", bound=Stored)

_FIELDS = ["details", "name", "created_at"]


class Packed(NamedTuple):
    """An object that is ready to be stored. Packing is the slow part, and needs no Redis."""

    kind: str
    id: str
    details: bytes
    data: bytes


@dataclass(frozen=True)
class ObjectKind(Generic[Value, Details]):
    name: str
    details: type[Details]
    describe: Callable[[Value], dict[str, Any]]
    """The fields of `details`, but for the id, the name and the time."""
    to_plain: Callable[[Value], dict[str, Any]]
    """The object as what `codec.encode` takes."""
    from_plain: Callable[[dict[str, Any]], Value]
    size: Callable[[Value], int]
    """About how many bytes it takes in memory."""

    def pack(self, value: Value) -> Packed:
        return Packed(self.name, value.id, to_json(self.describe(value)), codec.encode(self.to_plain(value)))

    def unpack(self, data: bytes) -> Value:
        return self.from_plain(codec.decode(data))


def not_found(kind: str, id: str) -> NotFound:
    return NotFound(f"There is no {kind} {id!r}. Upload it, and use the `id` of the reply.")


class Shelf(Generic[Value, Details]):
    """All objects of one kind. The ones used last are also kept in this process, with what they derived."""

    def __init__(self, redis: Redis, kind: ObjectKind[Value, Details], *, memory_bytes: int) -> None:
        self.kind = kind
        self._redis = redis
        self._script = Script(redis, "shelf")
        self._recent: LRUCache[str, Value] = LRUCache(memory_bytes, getsizeof=kind.size)
        self._lock = threading.Lock()

    def put(self, packed: Packed, name: str | None = None) -> tuple[Details, bool]:
        """The object's details, and whether it is new."""
        staged = blobs.stage(self._redis, packed.data)
        new, record = self._script("put", self.kind.name, packed.id, name or "", packed.details, *staged)
        return self._details(packed.id, record), bool(new)

    def load(self, id: str) -> Value:
        if (value := self._recall(id)) is not None and self._redis.exists(self.key(id)):
            return value
        if (data := blobs.read(self._redis, f"{self.key(id)}:data")) is None:
            raise not_found(self.kind.name, id)
        return self.unpack(id, data)

    def unpack(self, id: str, data: bytes) -> Value:
        """The object of this encoding, whether it is stored yet or not."""
        if (value := self._recall(id)) is None:
            value = self.kind.unpack(data)
            if self.kind.size(value) <= self._recent.maxsize:
                with self._lock:
                    self._recent[id] = value
        return value

    def details(self, id: str) -> Details:
        record = self._redis.hmget(self.key(id), _FIELDS)
        if record[0] is None:
            raise not_found(self.kind.name, id)
        return self._details(id, record)

    def page(self, offset: int, limit: int) -> Page[Details]:
        found: Any = self._redis.zrevrange(self._index, offset, offset + limit - 1)
        ids = [id.decode() for id in found]
        pipeline = self._redis.pipeline()
        for id in ids:
            pipeline.hmget(self.key(id), _FIELDS)
        records = zip(ids, pipeline.execute(), strict=True)
        items = [self._details(id, record) for id, record in records if record[0]]
        return Page(items=items, total=self.count(), offset=offset, limit=limit)

    def count(self) -> int:
        return self._redis.zcard(self._index)

    def delete(self, id: str) -> None:
        outcome = self._script("delete", self.kind.name, id)
        if isinstance(outcome, bytes):
            raise InUse(f"Job {outcome.decode()} still needs {self.kind.name} {id}. Wait for it, or cancel it.")
        if not outcome:
            raise not_found(self.kind.name, id)

    def key(self, id: str) -> str:
        if ":" in id:
            raise not_found(self.kind.name, id)
        return f"{self.kind.name}:{id}"

    @property
    def _index(self) -> str:
        return f"index:{self.kind.name}"

    def _recall(self, id: str) -> Value | None:
        with self._lock:
            return self._recent.get(id)

    def _details(self, id: str, record: list[Any]) -> Details:
        details, name, created_at = record
        fields = {**json.loads(details), "id": id, "name": name, "created_at": float(created_at)}
        return self.kind.details.model_validate(fields)
