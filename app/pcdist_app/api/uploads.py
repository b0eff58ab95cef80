"""Reads an uploaded file into an object that is ready to be stored."""

import json
import posixpath
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from fastapi import Response
from starlette.datastructures import UploadFile

from pcdist.circuit.circuit import Circuit
from pcdist.circuit.regression import RegressionCircuit
from pcdist.client.errors import NotFound, TooLarge
from pcdist.errors import InvalidInput, LimitExceeded
from pcdist.formats.circuit_or_table import read_circuit_or_table
from pcdist.formats.contents import decompressed
from pcdist.formats.pm.hashes import LabelHashes
from pcdist.formats.tables.options import TableOptions
from pcdist.formats.tables.reading import read_log, read_table
from pcdist.protocol.resources import MAX_NAME_LENGTH, Stored
from pcdist.table.table import Table
from pcdist_app.api.context import Context
from pcdist_store.objects import CIRCUIT, DATASET, REGRESSION_CIRCUIT
from pcdist_store.shelf import ObjectKind
from pcdist_store.store import UPLOAD_SHARE
from pcdist_worker.kind import Upload

_KINDS: dict[type, ObjectKind[Any, Any]] = {
    Circuit: CIRCUIT,
    Table: DATASET,
    RegressionCircuit: REGRESSION_CIRCUIT,
}


def read_upload(service: Context, file: UploadFile, read: Callable[..., Any], name: str | None = None) -> Upload:
    """`read` gets the file's content, and the service's `limits`."""
    limits = service.settings.limits
    with _naming_settings(TooLarge):
        content = decompressed(file.file.read(), limits)
    with _naming_settings(LimitExceeded):
        found = read(content, limits=limits)
    return Upload(_KINDS[type(found)].pack(found), name or (file.filename or "")[:MAX_NAME_LENGTH])


def read_log_upload(
    service: Context, files: list[UploadFile], options: TableOptions, name: str | None = None
) -> Upload:
    """One table. That of many files is called after their folder, or else after the first."""
    if len(files) == 1:
        return read_upload(service, files[0], partial(read_table, options=options), name)
    names = [(file.filename or f"file {number}")[-MAX_NAME_LENGTH:] for number, file in enumerate(files, start=1)]
    contents = (file.file.read() for file in files)
    with _naming_settings(LimitExceeded):
        table = read_log(zip(names, contents, strict=True), options, service.settings.limits)
    folder, slash, _ = posixpath.commonprefix(names).partition("/")
    own = folder if folder and slash else f"{names[0]} and {len(names) - 1:,} more"
    return Upload(DATASET.pack(table), name or own[-MAX_NAME_LENGTH:])


def read_side_upload(
    service: Context,
    files: list[UploadFile],
    options: TableOptions,
    label_hashes: LabelHashes | None,
    name: str | None = None,
) -> Upload:
    """A circuit or a table, as the content tells."""
    if len(files) > 1:
        return read_log_upload(service, files, options, name)
    read = partial(read_circuit_or_table, name=files[0].filename or "", label_hashes=label_hashes, table=options)
    return read_upload(service, files[0], read, name)


def row_rate(service: Context, source: Upload | str) -> float | None:
    """Of an upload, an id or a version, if that is a recording's table."""
    if isinstance(source, Upload):
        return json.loads(source.packed.details).get("row_rate")
    with suppress(NotFound, InvalidInput):
        return service.store.datasets.details(source).row_rate
    return None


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
