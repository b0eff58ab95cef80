"""Reads an uploaded file into an object that is ready to be stored."""

import re

from fastapi import Response
from starlette.datastructures import UploadFile

from pcdist.client.errors import TooLarge
from pcdist.errors import LimitExceeded
from pcdist.formats.contents import decompressed
from pcdist.formats.limits import Limits
from pcdist.protocol.resources import MAX_NAME_LENGTH, Stored
from pcdist_app.api.context import Context
from pcdist_app.api.readers import Reader
from pcdist_store.store import UPLOAD_SHARE
from pcdist_worker.kind import Upload


async def read_upload(service: Context, file: UploadFile, reader: Reader, name: str | None = None) -> Upload:
    """`reader` is a function of readers.py, with its options bound by `partial`."""
    limits = service.settings.limits
    content = _unpacked(await file.read(), limits)
    try:
        packed = reader(content, limits)
    except LimitExceeded as error:
        raise LimitExceeded(_with_setting(error)) from None
    return Upload(packed, name or (file.filename or "")[:MAX_NAME_LENGTH])


async def store_upload(service: Context, upload: Upload, response: Response) -> Stored:
    """Stores it, and makes the response a 201 if it is new, and a 200 if not."""
    store, packed = service.store, upload.packed
    store.check_room(UPLOAD_SHARE, len(packed.data))
    details, new = store.shelves[packed.kind].put(packed, upload.name)
    response.status_code = 201 if new else 200
    response.headers["Location"] = f"/v1/{packed.kind}s/{packed.id}"
    return details


def _unpacked(data: bytes, limits: Limits) -> bytes:
    try:
        return decompressed(data, limits)
    except LimitExceeded as error:
        raise TooLarge(_with_setting(error)) from None


def _with_setting(error: LimitExceeded) -> str:
    """The library names a limit as its option, and the service as its setting."""
    message = str(error).replace("`max_bytes`", "`max_decompressed_bytes`")
    return re.sub(r"`(max_\w+)`", lambda match: f"{match[0]} (PCDIST_{match[1].upper()})", message)
