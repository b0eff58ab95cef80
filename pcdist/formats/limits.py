"""How large a file may be, and decompression that stops there."""

import gzip
import io
import os
import zlib
from pathlib import Path

from pydantic import PositiveInt

from pcdist.errors import InvalidFile, LimitExceeded
from pcdist.runtime.base_models import Options

GZIP_MAGIC = b"\x1f\x8b"
_CHUNK_BYTES = 1 << 22


class Limits(Options):
    """Input past one of these is refused before the work is done."""

    max_bytes: PositiveInt = 1 << 30
    """Of a file, after decompression."""
    max_nodes: PositiveInt = 10_000_000
    max_variables: PositiveInt = 20_000
    """Of a circuit, and the columns of a table."""
    max_nesting: PositiveInt = 64
    """Of brackets in JSON. A circuit's depth has no limit."""
    max_json_values: PositiveInt = 100_000_000
    """Counted as commas and opening brackets. Each takes memory, however few bytes it has in the file."""
    max_rows: PositiveInt = 50_000_000

    def check(self, limit: str, count: int, what: str) -> None:
        """`limits.check("max_nodes", len(nodes), "nodes")`."""
        if count > (most := getattr(self, limit)):
            raise LimitExceeded(f"The file has more than {most:,} {what}, which is the limit `{limit}`.")


DEFAULT_LIMITS = Limits()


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
