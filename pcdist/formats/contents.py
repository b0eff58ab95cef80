"""From a file to its bytes, through gzip, to its text, within the limits."""

import gzip
import io
import json
import os
import zlib
from pathlib import Path

from pcdist.errors import InvalidFile
from pcdist.formats.limits import DEFAULT_LIMITS, Limits

GZIP_MAGIC = b"\x1f\x8b"
_CHUNK_BYTES = 1 << 16
"""Small enough to stay in the cache between two copies."""


def file_bytes(path: str | os.PathLike[str], limits: Limits = DEFAULT_LIMITS) -> bytes:
    limits.check("max_bytes", Path(path).stat().st_size, "bytes")
    return Path(path).read_bytes()


def decompressed(data: bytes, limits: Limits = DEFAULT_LIMITS) -> bytes:
    """The content of a plain or gzipped file."""
    limits.check("max_bytes", len(data), "bytes")
    if not data.startswith(GZIP_MAGIC):
        return data
    content = io.BytesIO()
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as file:
            while chunk := file.read(_CHUNK_BYTES):
                limits.check("max_bytes", content.tell() + len(chunk), "bytes after decompression")
                content.write(chunk)
    except EOFError:
        raise InvalidFile("The gzip file is truncated. Copy or compress it again.") from None
    except (OSError, zlib.error) as error:
        raise InvalidFile(f"The gzip file is damaged ({error}). Copy or compress it again.") from None
    return content.getvalue()


def decoded(content: bytes) -> str:
    """UTF-8, with or without a byte-order mark, or the UTF-16 that Windows tools write."""
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InvalidFile(f"At line {line}: the file is not {error.encoding} text. Save it as UTF-8.") from None
