"""Tells a recording by its first bytes. The client uses this too, so it needs no other package."""

import os
import re
from pathlib import Path

from pcdist.formats.recognition import start_of

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
HEAD_BYTES = 1 << 18
"""Zstandard unpacks nothing before it has a whole block, of up to half as many."""

_MAGIC = {
    "mcap": rb"\x89MCAP",
    "bag": rb"#ROSBAG V",
    "db3": rb"SQLite format 3\0",
    "ulog": rb"ULog\x01\x12\x35",
    "hdf5": rb"\x89HDF",
}


def recording_format(content: bytes) -> str | None:
    """Of a plain or gzipped file, or one that ROS 2 has compressed as a whole."""
    head = _zstd_start(content) if content.startswith(ZSTD_MAGIC) else start_of(content)
    return next((name for name, magic in _MAGIC.items() if re.match(magic, head)), None)


def is_recording(file: bytes | str | os.PathLike[str]) -> bool:
    """A pipe is not looked into, since that would use up its start."""
    if isinstance(file, bytes):
        return bool(recording_format(file))
    if not (os.path.isfile(file) and os.access(file, os.R_OK)):  # noqa: PTH113
        return False
    with Path(file).open("rb") as stream:
        return bool(recording_format(stream.read(HEAD_BYTES)))


def _zstd_start(content: bytes) -> bytes:
    import zstandard

    try:
        return zstandard.ZstdDecompressor().stream_reader(content[:HEAD_BYTES]).read(100)
    except zstandard.ZstdError:
        return b""
