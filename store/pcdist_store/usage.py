"""What takes the room in a store."""

from collections import Counter
from typing import Any

from pcdist.protocol.resources import StoredFile, Usage
from pcdist_store.store import Store


def usage(store: Store, limit: int, *, unused: bool) -> Usage:
    files = sorted(_files(store), key=lambda file: -file.bytes)
    models = Counter[str]()
    for file in files:
        models.update({version.partition("@")[0]: file.bytes for version in file.versions})
    listed = [file for file in files if not (unused and file.versions)]
    return Usage(
        bytes=sum(file.bytes for file in files),
        models=dict(models.most_common()),
        unused_bytes=sum(file.bytes for file in files if not file.versions),
        files=listed[:limit],
        total=len(listed),
    )


def _files(store: Store) -> list[StoredFile]:
    objects: list[tuple[str, Any]] = [
        (kind, id) for kind in store.shelves for id in store.redis.zrange(f"index:{kind}", 0, -1)
    ]
    pipeline = store.redis.pipeline(transaction=False)
    for kind, id in objects:
        pipeline.hmget(f"{kind}:{id.decode()}", ["name", "created_at", "bytes"])
        pipeline.smembers(f"{kind}:{id.decode()}:versions")
    replies = pipeline.execute()
    return [
        StoredFile(id=id, kind=kind, name=name, created_at=float(at), bytes=size or 0, versions=sorted(versions))
        for (kind, id), (name, at, size), versions in zip(objects, replies[::2], replies[1::2], strict=True)
        if at
    ]
