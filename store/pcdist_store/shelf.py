"""Immutable objects that are named by their content and never expire, such as circuits.

Files with one content may differ in name and warnings. An upload id, ID-TOKEN, is taken wherever an id is, and
stands for the object as one of those files gave it. The id alone stands for the first.
"""

import hashlib
import json
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from cachetools import LRUCache
from pydantic_core import to_json
from redis import Redis

from pcdist.circuit.variables import name_order
from pcdist.client.errors import DamagedContent, InUse, NotFound
from pcdist.protocol.resources import ID, Page, Stored
from pcdist_store import codec
from pcdist_store.contents import Contents
from pcdist_store.scripts import Script


class Identified(Protocol):
    @property
    def id(self) -> str: ...


Value = TypeVar("Value", bound=Identified)
Details = TypeVar("Details", bound=Stored)


class Packed(NamedTuple):
    """An object that is ready to be stored. Packing is the slow part, and needs no Redis."""

    kind: str
    id: str
    details: bytes
    data: bytes
    digest: str
    """A hash of `data`. Unlike the id it covers the warnings, which an upload after a deletion may change."""
    warnings: list[str]

    def upload_id(self, name: str | None) -> str:
        return f"{self.id}-{_token(name, self.warnings)}"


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
        data = codec.encode(self.to_plain(value))
        details, digest = self.describe(value), hashlib.sha256(data).hexdigest()
        return Packed(self.name, value.id, to_json(details), data, digest, list(details.get("warnings", ())))

    def unpack(self, data: bytes) -> Value:
        return self.from_plain(codec.decode(data))


def not_found(kind: str, id: str) -> NotFound:
    return NotFound(f"There is no {kind} {id!r}. Upload it to /v1/{kind}s, and use the `id` of the reply.")


def plain_id(id: str) -> str:
    """Without the token of an upload id."""
    return match[1] if (match := ID.fullmatch(id)) else id


def with_plain_ids(request: dict[str, Any]) -> dict[str, Any]:
    """Ids are fields, or items of lists. Events and rows lie deeper, and their labels may look like ids."""

    def plain(value: Any) -> Any:
        if isinstance(value, list):
            return [plain(item) for item in value]
        return plain_id(value) if isinstance(value, str) else value

    return {field: plain(value) for field, value in request.items()}


def digests(redis: Redis, keys: Iterable[str]) -> list[str]:
    """Of the objects under these keys. That of an absent one is empty."""
    pipeline = redis.pipeline(transaction=False)
    for key in keys:
        pipeline.hget(key, "digest")
    return [digest.decode() if digest else "" for digest in pipeline.execute()]


class Shelf(Generic[Value, Details]):
    """All objects of one kind. The ones used last are also kept in this process, with what they derived."""

    def __init__(
        self,
        redis: Redis,
        contents: Contents,
        kind: ObjectKind[Value, Details],
        resolve: Callable[[str, str], str],
        *,
        memory_bytes: int,
    ) -> None:
        """`resolve` takes the kind's name and a NAME@VERSION, and gives the id."""
        self.kind = kind
        self._resolve = resolve
        self._redis = redis
        self._contents = contents
        self._script = Script(redis, "shelf")
        self._recent: LRUCache[str, Value] = LRUCache(memory_bytes, getsizeof=kind.size)
        self._lock = threading.Lock()

    def put(self, packed: Packed, name: str | None = None, *, temporary: bool = False) -> tuple[Details, bool]:
        """The object's details, with the name and the warnings of this copy, and whether it is new.

        A stored content that is missing or altered is mended. An object that is only ever stored as `temporary`
        goes when no job and no model's version holds it.
        """
        upload = (
            int(temporary),
            name or "",
            _token(name, packed.warnings),
            to_json([name or None, packed.warnings]),
        )
        record = partial(self._script, "put", self.kind.name, packed.id, *upload, packed.details, packed.digest)
        new, damaged = None, False
        try:
            new = record() if self._contents.read(self.key(packed.id)) else None
        except DamagedContent:
            damaged = True
        if new is None:
            with self._contents.writing(self.key(packed.id), packed.data) as written:
                new = record(int(damaged), *written)
        return self.details(packed.upload_id(name)), bool(new)

    def resolved(self, id: str) -> str:
        """An id as it is, and for NAME@VERSION that of its object now."""
        return self._resolve(self.kind.name, id) if "@" in id else id

    def load(self, id: str) -> Value:
        id = self.resolved(id)
        digest, upload = self._redis.hmget(self.key(id), ["digest", _upload_field(id)])
        if not isinstance(digest, bytes):
            raise not_found(self.kind.name, id)
        value: Any = self._recall(digest.decode())
        if value is None:
            if (content := self._contents.read(self.key(id))) is None:
                raise not_found(self.kind.name, id)
            value = self._remember(content.digest, self.kind.unpack(content.data))
        if upload and (warnings := tuple(json.loads(upload)[1])) != getattr(value, "warnings", ()):
            return replace(value, warnings=warnings)
        return value

    def unpack(self, packed: Packed) -> Value:
        """The object, whether it is stored yet or not."""
        value = self._recall(packed.digest)
        return self._remember(packed.digest, self.kind.unpack(packed.data)) if value is None else value

    def has(self, id: str) -> bool:
        return bool(self._redis.exists(self.key(id)))

    def details(self, id: str) -> Details:
        id = self.resolved(id)
        record = self._redis.hmget(self.key(id), _fields(id))
        if record[0] is None:
            raise not_found(self.kind.name, id)
        return self._details(id, record)

    def page(self, offset: int, limit: int, name: str | None = None) -> Page[Details]:
        """With a `name`, the objects that a file of that name gave, each as it did."""
        total, found = self._script("page", self.kind.name, name or "", offset, limit)
        ids = [id.decode() for id in found]
        pipeline = self._redis.pipeline()
        for id in ids:
            pipeline.hmget(self.key(id), _fields(id))
        records = zip(ids, pipeline.execute(), strict=True)
        items = [self._details(id, record) for id, record in records if record[0]]
        return Page(items=items, total=total, offset=offset, limit=limit)

    def count(self) -> int:
        return self._redis.zcard(f"index:{self.kind.name}")

    def delete(self, id: str) -> None:
        outcome = self._script("delete", self.kind.name, plain_id(self.resolved(id)))
        if isinstance(outcome, list):
            *others, last = sorted((each.decode() for each in outcome), key=name_order)
            more = [f"{len(others) - 2:,} more"] if len(others) > 2 else []
            holders = f"{', '.join(others[:2] + more)} and {last} need" if others else f"{last} needs"
            cure = "those versions" if others else "that version"
            raise InUse(f"{holders} {self.kind.name} {id}. Delete {cure}, or set `keep`.")
        if isinstance(outcome, bytes):
            raise InUse(f"Job {outcome.decode()} still needs {self.kind.name} {id}. Wait for it, or cancel it.")
        if not outcome:
            raise not_found(self.kind.name, id)

    def key(self, id: str) -> str:
        if ":" in id:
            raise not_found(self.kind.name, id)
        return f"{self.kind.name}:{plain_id(id)}"

    def _recall(self, digest: str) -> Value | None:
        with self._lock:
            return self._recent.get(digest)

    def _remember(self, digest: str, value: Value) -> Value:
        if self.kind.size(value) <= self._recent.maxsize:
            with self._lock:
                self._recent[digest] = value
        return value

    def _details(self, id: str, record: list[Any]) -> Details:
        details, first_name, created_at, upload = record
        fields = json.loads(details) | {"id": plain_id(id), "created_at": float(created_at)}
        first_name = first_name and first_name.decode()
        name, warnings = json.loads(upload) if upload else (first_name, fields.get("warnings", []))
        upload_id = f"{plain_id(id)}-{_token(name, warnings)}"
        own = {"upload_id": upload_id, "name": name or first_name, "warnings": warnings}
        return self.kind.details.model_validate(fields | own)


def _token(name: str | None, warnings: list[str]) -> str:
    return hashlib.sha256(json.dumps([name or None, warnings]).encode()).hexdigest()[:16]


def _upload_field(id: str) -> str:
    return f"upload:{id.partition('-')[2]}"


def _fields(id: str) -> list[str]:
    return ["details", "name", "created_at", _upload_field(id)]
