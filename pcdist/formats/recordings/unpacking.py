"""Unpacks chunks and files within bounds, and tells a cut file from a damaged one."""

import bz2
import gzip
import io
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

import lz4.frame
import zstandard

from pcdist.errors import InvalidTable, LimitExceeded
from pcdist.formats.limits import Limits

LARGEST_CHUNK = 1 << 28
"""Also of a message. Recorders write chunks of about a megabyte, or of one picture."""

_PIECE = 1 << 22
_USUAL_RATIO = 100
"""Readings pack far less than this, so only a file that was made to swell goes past it."""
_OPENERS: dict[str, Callable[[IO[bytes]], Any]] = {
    "zstd": lambda file: zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True),
    "lz4": lz4.frame.open,
    "bz2": bz2.open,
    "gzip": gzip.open,
}


class Unpacker:
    """A recording is never in memory, so it may be larger than `max_bytes`. But it may not grow without end."""

    def __init__(self, size: int, limits: Limits) -> None:
        self.most = self.room = 2 * limits.max_bytes + _USUAL_RATIO * size

    def chunk(self, compression: str, packed: bytes, size: int | None) -> bytes:
        """`size` is what the chunk claims to unpack to. Without one, this gives whatever can be unpacked."""
        check_chunk(size or 0)
        pieces, total = [], 0
        for piece in self.pieces(compression, io.BytesIO(packed)):
            pieces.append(piece)
            check_chunk(total := total + len(piece))
            if size is not None and total > size:
                break
        if size not in (None, total):
            raise damaged(f"a chunk does not unpack to the {size:,} bytes that it claims")
        return b"".join(pieces)

    def pieces(self, compression: str, packed: IO[bytes]) -> Iterator[bytes]:
        """They end early if the packed bytes do."""
        if compression not in _OPENERS:
            raise InvalidTable(f"The recording is compressed with {compression[:20]!r}, not zstd, lz4 or bz2.")
        stream = _OPENERS[compression](packed)
        try:
            while piece := stream.read1(_PIECE):
                self.room -= len(piece)
                if self.room < 0:
                    raise LimitExceeded(
                        f"The recording unpacks to more than {self.most:,} bytes: twice the limit `max_bytes`, "
                        f"and {_USUAL_RATIO} times its own size."
                    )
                yield piece
        except EOFError:
            return
        except (OSError, RuntimeError, zlib.error, zstandard.ZstdError):
            raise damaged(f"its {compression} data cannot be unpacked") from None


def check_chunk(size: int) -> None:
    if size > LARGEST_CHUNK:
        raise LimitExceeded(f"The recording has a chunk or a message of more than {LARGEST_CHUNK:,} bytes.")


def written_size(path: Path) -> int:
    """Without the zeros at the end: when the power fails, a file may have grown before its content was written."""
    with path.open("rb") as file:
        for start in reversed(range(0, path.stat().st_size, _PIECE)):
            file.seek(start)
            if written := file.read(_PIECE).rstrip(b"\0"):
                return start + len(written)
    return 0


def damaged(sign: str) -> InvalidTable:
    return InvalidTable(f"The recording is damaged: {sign}. Copy it again from where it was recorded.")
