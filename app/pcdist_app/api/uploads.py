"""Reads an uploaded file into an object that is ready to be stored."""

import re
from collections.abc import Callable
from functools import partial

import anyio
import anyio.to_process
from fastapi import Response
from starlette.datastructures import UploadFile

from pcdist.client.errors import TooLarge
from pcdist.errors import LimitExceeded
from pcdist.formats.contents import decompressed
from pcdist.formats.limits import Limits
from pcdist.protocol.resources import MAX_NAME_LENGTH, Stored
from pcdist_app.api.context import Context
from pcdist_app.api.readers import Reader
from pcdist_store.settings import MEBIBYTE
from pcdist_store.shelf import Packed
from pcdist_store.store import UPLOAD_SHARE
from pcdist_worker.kind import Upload

IN_THREAD_BYTES = 2 * MEBIBYTE
"""A parser holds the GIL, so a larger file is read in another process, where it cannot stall the event loop."""


async def read_upload(service: Context, file: UploadFile, reader: Reader, name: str | None = None) -> Upload:
    """`reader` is a function of app/readers.py, with its options bound by `partial`."""
    lane, limits = service.reading, service.settings.limits
    async with lane.turn():
        content = await lane.in_thread(partial(_content, file, limits))
        try:
            packed = await _read(service, partial(reader, content, limits), len(content))
        except LimitExceeded as error:
            raise LimitExceeded(_with_setting(error)) from None
    return Upload(packed, name or (file.filename or "")[:MAX_NAME_LENGTH])


async def store_upload(service: Context, upload: Upload, response: Response) -> Stored:
    """Stores it, and makes the response a 201 if it is new, and a 200 if not."""
    store, packed = service.store, upload.packed

    def put() -> tuple[Stored, bool]:
        store.check_room(UPLOAD_SHARE, len(packed.data))
        return store.shelves[packed.kind].put(packed, upload.name)

    details, new = await service.reading.in_thread(put)
    response.status_code = 201 if new else 200
    response.headers["Location"] = f"/v1/{packed.kind}s/{packed.id}"
    return details


def _content(file: UploadFile, limits: Limits) -> bytes:
    try:
        return decompressed(file.file.read(), limits)
    except LimitExceeded as error:
        raise TooLarge(_with_setting(error)) from None


async def _read(service: Context, read: Callable[[], Packed], size: int) -> Packed:
    if size <= IN_THREAD_BYTES:
        return await service.reading.in_thread(read)
    try:
        return await anyio.to_process.run_sync(read)
    except anyio.BrokenWorkerProcess:
        raise TooLarge("The process that read the file died, probably for lack of memory.") from None


def _with_setting(error: LimitExceeded) -> str:
    """The library names a limit as its option, and the service as its setting."""
    message = str(error).replace("`max_bytes`", "`max_decompressed_bytes`")
    return re.sub(r"`(max_\w+)`", lambda match: f"{match[0]} (PCDIST_{match[1].upper()})", message)
