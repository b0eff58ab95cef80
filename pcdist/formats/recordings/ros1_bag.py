"""Reads a ROS 1 bag from start to end. `rosbags` needs its index, and unpacks a chunk to any size."""

import re
import struct
from pathlib import Path
from typing import IO

from pcdist.errors import InvalidInput, InvalidTable
from pcdist.formats.recordings.recording import Channel, Recording
from pcdist.formats.recordings.unpacking import check_chunk, damaged, written_size

_MAGIC = b"#ROSBAG V2.0\n"
_MESSAGE, _CHUNK, _CONNECTION = b"\x02", b"\x05", b"\x07"
_LENGTH, _TIME = struct.Struct("<I"), struct.Struct("<II")
_LONGEST_HEADER = 1 << 16
_OP = rb"(?:\x04\0\0\0op=\x02)?"
_USUAL_MESSAGE = re.compile(rb"(?s)&\0\0\0%b\t\0\0\0conn=(.{4})%b\r\0\0\0time=(.{8}).{4}" % (_OP, _OP))
"""A message's header as ROS and `rosbags` write it. Matching it is faster than taking it apart."""


def read_bag(path: Path, recording: Recording) -> None:
    with path.open("rb") as file:
        if file.read(len(_MAGIC)) != _MAGIC:
            raise InvalidTable("The bag is not of format 2.0. If it is older, convert it with `rosbag fix`.")
        try:
            _BagReader(recording).read(file, path)
        except (KeyError, ValueError, struct.error) as error:
            if isinstance(error, InvalidInput):
                raise
            raise damaged(f"a record before byte {file.tell():,} makes no sense") from None


class _BagReader:
    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        self.channels: dict[bytes, Channel | None] = {}

    def read(self, file: IO[bytes], path: Path) -> None:
        """The index follows the last message, and a bag that was never closed has none."""
        size = path.stat().st_size
        first = _header(file, size)
        index = int.from_bytes(first[0][b"index_pos"], "little") if first else 0
        is_closed = 0 < index <= size
        size = index if is_closed else written_size(path)
        file.seek(lost_from := min(file.tell() + first[1], size) if first else size)
        while record := _header(file, size):
            header, length = record
            start, is_chunk = file.tell(), header[b"op"] == _CHUNK
            # The recorder fills in a chunk's length when it has written the chunk.
            is_whole = start + length <= size and not (is_chunk and not length and not is_closed)
            check_chunk(length := length if is_whole else size - start)
            if is_chunk:
                lost_from = start + length - min(self._chunk(header, file.read(length), is_whole), length)
            elif is_whole:
                self._record(header, file.read(length), 0, length)
                lost_from = start + length
            file.seek(start + length)
        if not is_closed:
            self.recording.cut(size - lost_from)
        elif lost_from < size:
            raise damaged(f"the record at byte {lost_from:,} makes no sense")

    def _chunk(self, header: dict[bytes, bytes], content: bytes, is_whole: bool) -> int:
        """How many bytes are left after the last whole record."""
        packed_size, at = len(content), 0
        if (compression := header[b"compression"].decode()) != "none":
            (claimed,) = _LENGTH.unpack(header[b"size"])
            content = self.recording.unpacker.chunk(compression, content, claimed if is_whole else None)
        while at + 8 <= len(content):
            usual = _USUAL_MESSAGE.match(content, at)
            start = usual.end() if usual else at + 8 + _LENGTH.unpack_from(content, at)[0]
            if start > len(content) or (end := start + _LENGTH.unpack_from(content, start - 4)[0]) > len(content):
                break
            if usual:
                self._message(usual[1], usual[2], content, start, end)
            else:
                self._record(_fields(content, at + 4, start - 4), content, start, end)
            at = end
        if is_whole and at < len(content):
            raise damaged("a chunk ends within a record")
        return len(content) - at if at else packed_size

    def _message(self, connection: bytes, time: bytes, content: bytes, start: int, end: int) -> None:
        if channel := self.channels[connection]:
            seconds, nanoseconds = _TIME.unpack(time)
            self.recording.add(channel, seconds * 1_000_000_000 + nanoseconds, content, start, end)

    def _record(self, header: dict[bytes, bytes], content: bytes, start: int, end: int) -> None:
        if (kind := header[b"op"]) == _MESSAGE:
            self._message(header[b"conn"], header[b"time"], content, start, end)
        elif kind == _CONNECTION:
            details = _fields(content, start, end)
            self.channels[header[b"conn"]] = self.recording.channel(
                header[b"topic"].decode(), details[b"type"].decode(), "ros1", details[b"message_definition"]
            )


def _header(file: IO[bytes], size: int) -> tuple[dict[bytes, bytes], int] | None:
    """The next record's, and the length of its data. None if the file ends first."""
    length = int.from_bytes(file.read(4), "little")
    if file.tell() <= size and length > _LONGEST_HEADER:
        raise ValueError(length)
    if file.tell() + length + 4 > size:
        return None
    return _fields(file.read(length), 0, length), int.from_bytes(file.read(4), "little")


def _fields(content: bytes, at: int, end: int) -> dict[bytes, bytes]:
    fields = {}
    while at < end:
        start = at + 4
        at = start + _LENGTH.unpack_from(content, at)[0]
        name, value = content[start:at].split(b"=", 1)
        fields[name] = value
    return fields
