"""Reads MCAP from start to end, so that it needs no index.

`mcap`'s own readers unpack a chunk to any size, and make an object of every message.
"""

import io
import struct
import zlib
from pathlib import Path
from typing import IO

import numpy as np
from mcap import records
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode

from pcdist.circuit.circuit import Integers
from pcdist.formats.recordings.batches import BATCH_BYTES, Payloads
from pcdist.formats.recordings.recording import Recording
from pcdist.formats.recordings.unpacking import check_chunk, damaged, written_size

_MAGIC = b"\x89MCAP0\r\n"
_RECORD, _LENGTH, _MESSAGE = struct.Struct("<BQ"), struct.Struct("<xQ"), struct.Struct("<xQH4xQ8x")
_MESSAGE_HEAD = np.dtype(
    {"names": ["length", "channel", "time"], "formats": ["<i8", "<u2", "<i8"], "offsets": [1, 9, 15]}
)
_STRAY = "a message is too short, or belongs to no topic"
_FEW_MESSAGES = 64
"""For fewer, as in a chunk with pictures, a loop is faster than NumPy."""
_BLOCK_BYTES = 1 << 18
_UNKNOWN, _UNPICKED = -1, -2
_CHUNK = struct.Struct("<16xQII")
"""Its size when unpacked, its checksum, and the length of its compression's name."""
_SCHEMA, _CHANNEL, _DATA = int(Opcode.SCHEMA), int(Opcode.CHANNEL), int(Opcode.MESSAGE)


def read_mcap(path: Path, recording: Recording) -> None:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - len(_MAGIC), 0))
        is_closed = file.tell() > 0 and file.read() == _MAGIC
        size = file.tell() - len(_MAGIC) if is_closed else written_size(path)
        file.seek(0)
        if (magic := file.read(len(_MAGIC))) != _MAGIC:
            is_text = magic.startswith((b"\x89MCAP0\n", b"\x89MCAP0\r\r"))
            raise damaged("its line ends were converted, as Git does to text" if is_text else "it begins wrongly")
        try:
            lost = _McapReader(recording, is_closed).read(file, size)
        except (McapError, struct.error, UnicodeError):
            raise damaged(f"a record before byte {file.tell():,} makes no sense") from None
    if lost is not None:
        recording.cut(lost)


class _McapReader:
    def __init__(self, recording: Recording, is_closed: bool) -> None:
        self.recording, self.is_closed = recording, is_closed
        self.schemas: dict[int, records.Schema] = {}
        self.channels = np.full(1 << 16, _UNKNOWN)
        """By the file's number for a channel, the recording's."""

    def read(self, file: IO[bytes], size: int) -> int | None:
        """How many bytes at the end were of no use, if messages may be missing there."""
        has_all_messages = self.is_closed
        while (start := file.tell()) + _RECORD.size <= size:
            opcode, length = _RECORD.unpack(file.read(_RECORD.size))
            there = min(length, size - file.tell())
            if not opcode or (there < length and self.is_closed):
                raise damaged(f"the record at byte {start:,} makes no sense")
            has_all_messages |= opcode == Opcode.DATA_END
            lost = _RECORD.size + there
            if opcode == Opcode.CHUNK:
                lost = self._chunk(file, there, is_whole=there == length)
            elif opcode in (_SCHEMA, _CHANNEL, _DATA) and there == length:
                # Without chunks, many records are taken at once too.
                check_chunk(length)
                file.seek(start)
                content = file.read(min(max(_RECORD.size + length, _BLOCK_BYTES), size - start))
                file.seek(start + self._records(content, 0))
                continue
            if there < length:
                return None if has_all_messages else lost
            file.seek(start + _RECORD.size + length)
        return None if has_all_messages else max(size - file.tell(), 0)

    def _chunk(self, file: IO[bytes], length: int, *, is_whole: bool) -> int:
        check_chunk(length)
        if not is_whole and length < _CHUNK.size + 16:
            return _RECORD.size + length
        size, checksum, name_length = _CHUNK.unpack(file.read(_CHUNK.size))
        if (room := length - _CHUNK.size - name_length - 8) < 0:
            raise damaged("a chunk is shorter than its own header")
        compression = file.read(name_length).decode()
        content = file.read(min(int.from_bytes(file.read(8), "little"), room))
        if compression:
            content = self.recording.unpacker.chunk(compression, content, size if is_whole else None)
        if is_whole and (len(content) != size or (checksum and zlib.crc32(content) != checksum)):
            raise damaged(f"the chunk before byte {file.tell():,} does not match its checksum or its size")
        at = 0
        while at < len(content) and (reached := self._records(content, at)) > at:
            at = reached
        if (lost := len(content) - at) and is_whole:
            raise damaged("a chunk holds something that is no whole message")
        return length if compression and lost == len(content) else min(lost, length)

    def _records(self, content: bytes, at: int) -> int:
        """Takes a batch of messages and their descriptions while they are whole, and says where it stopped."""
        head, length_at = _RECORD.size, _LENGTH.unpack_from
        last = min(len(content) - head, at + BATCH_BYTES)
        messages: list[int] = []
        while at <= last:
            if content[at] == _DATA:
                messages.append(at)
                at += head + length_at(content, at)[0]
            elif (
                content[at] in (_SCHEMA, _CHANNEL)
                and (length := length_at(content, at)[0]) <= len(content) - head - at
            ):
                self._describe(content[at], content[at + head : at + head + length])
                at += head + length
            else:
                break
        if at > len(content):
            at = messages.pop()
        if len(messages) > _FEW_MESSAGES:
            self._messages(content, np.fromiter(messages, np.int64, len(messages)))
        else:
            for start in messages:
                self._message(content, start)
        return at

    def _message(self, content: bytes, start: int) -> None:
        length, number, time = _MESSAGE.unpack_from(content, start)
        if (channel := self.channels.item(number)) == _UNKNOWN or _RECORD.size + length < _MESSAGE.size:
            raise damaged(_STRAY)
        if channel != _UNPICKED:
            end = start + _RECORD.size + length
            self.recording.add(self.recording.channels[channel], time, content, start + _MESSAGE.size, end)

    def _messages(self, content: bytes, starts: Integers) -> None:
        """The same for many at once."""
        heads = Payloads(content, starts, starts).gather(starts, _MESSAGE_HEAD)
        channels, ends = self.channels[heads["channel"]], starts + _RECORD.size + heads["length"]
        if (
            starts[-1] + _MESSAGE.size > len(content)
            or ((channels == _UNKNOWN) | (ends < starts + _MESSAGE.size)).any()
        ):
            raise damaged(_STRAY)
        picked = np.flatnonzero(channels != _UNPICKED)
        payloads = Payloads(content, starts[picked] + _MESSAGE.size, ends[picked])
        self.recording.add_all(channels[picked], heads["time"][picked], payloads)

    def _describe(self, opcode: int, record: bytes) -> None:
        stream = ReadDataStream(io.BytesIO(record))
        if opcode == _SCHEMA:
            schema = records.Schema.read(stream)
            self.schemas[schema.id] = schema
        else:
            channel = records.Channel.read(stream)
            if channel.schema_id and channel.schema_id not in self.schemas:
                raise damaged(f"the definition for {channel.topic[:100]!r} is missing")
            own = self.schemas.get(channel.schema_id)
            name, definition = (own.name, own.data) if own else ("", b"")
            picked = self.recording.channel(channel.topic, name, channel.message_encoding, definition)
            self.channels[channel.id] = picked.number if picked else _UNPICKED
