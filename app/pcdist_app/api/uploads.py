"""Reads an uploaded file into an object that is ready to be stored."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import contextmanager

from fastapi import Response
from starlette.datastructures import UploadFile

from pcdist.client.errors import TooLarge
from pcdist.errors import LimitExceeded
from pcdist.formats.contents import decompressed
from pcdist.formats.tables.options import TableOptions
from pcdist.formats.tables.reading import read_log
from pcdist.protocol.resources import MAX_NAME_LENGTH, Stored
from pcdist_app.api.context import Context
from pcdist_app.api.readers import Reader
from pcdist_store.objects import DATASET
from pcdist_store.store import UPLOAD_SHARE
from pcdist_worker.kind import Upload


async def read_upload(service: Context, file: UploadFile, reader: Reader, name: str | None = None) -> Upload:
    """`reader` is a function of readers.py, with its options bound by `partial`."""
    limits = service.settings.limits
    with _naming_settings(TooLarge):
        content = decompressed(await file.read(), limits)
    with _naming_settings(LimitExceeded):
        packed = reader(content, limits)
    return Upload(packed, name or (file.filename or "")[:MAX_NAME_LENGTH])


def read_log_upload(
    service: Context, files: list[UploadFile], options: TableOptions, name: str | None = None
) -> Upload:
    """One table from many files. It is called after their folder, or else after the first."""
    names = [(file.filename or f"file {number}")[-MAX_NAME_LENGTH:] for number, file in enumerate(files, start=1)]
    contents = (file.file.read() for file in files)
    with _naming_settings(LimitExceeded):
        table = read_log(zip(names, contents, strict=True), options, service.settings.limits)
    folder, slash, _ = posixpath.commonprefix(names).partition("/")
    own = folder if folder and slash else f"{names[0]} and {len(names) - 1:,} more"
    return Upload(DATASET.pack(table), name or own[-MAX_NAME_LENGTH:])


def store_upload(service: Context, upload: Upload, response: Response) -> Stored:
    """Stores it, and makes the response a 201 if it is new, and a 200 if not."""
    store, packed = service.store, upload.packed
    store.check_room(UPLOAD_SHARE, len(packed.data))
    details, new = store.shelves[packed.kind].put(packed, upload.name)
    response.status_code = 201 if new else 200
    response.headers["Location"] = f"/v1/{packed.kind}s/{packed.id}"
    return details


@contextmanager
def _naming_settings(kind: type[LimitExceeded]) -> Iterator[None]:
    """The library names a limit as its option, and the service as its setting."""
    try:
        yield
    except LimitExceeded as error:
        message = str(error).replace("`max_bytes`", "`max_decompressed_bytes`")
        message = re.sub(r"`(max_\w+)`", lambda match: f"{match[0]} (PCDIST_{match[1].upper()})", message)
        raise kind(message) from None
