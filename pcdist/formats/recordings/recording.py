"""Collects the messages of a recording, and decodes them in batches, so that only their numbers stay in memory."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcdist.circuit.circuit import Integers
from pcdist.errors import InvalidInput
from pcdist.formats.limits import Limits
from pcdist.formats.recordings.definitions import Types, folder_types, layouts
from pcdist.formats.recordings.fields import FieldFinder
from pcdist.formats.recordings.recognition import ZSTD_MAGIC
from pcdist.formats.recordings.ros_messages import Effort, decode_ros
from pcdist.formats.recordings.unpacking import Unpacker
from pcdist.formats.recordings.values import Decoded, Texts, Undecodable, Values

_BATCH_BYTES = 1 << 22
_MESSAGE_BYTES = 64
"""What Python needs to keep a message, beyond its content."""
_PICTURES = re.compile(
    r"(?:Raw|Compressed|Disparity)?Image|CompressedVideo|(?:Compressed)?PointCloud2?|FFMPEGPacket|VelodyneScan"
    r"|OccupancyGrid|Grid(?:Map)?|Octomap|Marker(?:Array)?|SceneUpdate"
)
_LOGS = re.compile(
    r"(?:rcl_interfaces|rosgraph_msgs|foxglove\w*|rosbag2_interfaces)\W.*(?:Log|Event)|.*/srv/.*_Event"
)

Decoder = Callable[[list[bytes]], Decoded]


class Choices(NamedTuple):
    """The options of a table that concern recordings."""

    topics: Sequence[str] = ()
    rate: float | None = None
    definitions: str | None = None

    def picks(self, topic: str) -> bool:
        """A pattern also picks what lies below it."""
        patterns = (each.strip("/") + below for each in self.topics for below in ("", "/*"))
        return not self.topics or any(fnmatchcase(topic.lstrip("/"), each) for each in patterns)


class Piece(NamedTuple):
    times: Integers
    values: NDArray[Any] | Texts


@dataclass
class Topic:
    type: str
    finder: FieldFinder
    times: list[Integers] = field(default_factory=list)
    """Of receipt, in nanoseconds, a batch at a time."""
    signals: dict[tuple[str, frozenset[tuple[str, bool]]], list[Piece]] = field(
        default_factory=lambda: defaultdict(list)
    )
    """By the name and the needs of their field."""
    misfits: int = 0
    problem: str | None = None
    """Why messages were not decoded."""

    @property
    def is_picture(self) -> bool:
        return bool(_PICTURES.fullmatch(re.split(r"[/.]", self.type)[-1]))

    @property
    def is_log(self) -> bool:
        return bool(_LOGS.fullmatch(self.type))


@dataclass
class Channel:
    """The messages of one publisher that wait to be decoded."""

    topic: Topic
    decode: Decoder | None
    times: list[int] = field(default_factory=list)
    payloads: list[bytes] = field(default_factory=list)


class Recording:
    """The topics of one file."""

    def __init__(self, choices: Choices, limits: Limits, unpacker: Unpacker) -> None:
        self.choices, self.limits, self.unpacker = choices, limits, unpacker
        self.topics: dict[str, Topic] = {}
        self.unpicked: dict[str, None] = {}
        self.warnings: list[str] = []
        self.loss: str | None = None
        """If the file is cut, what became of its end."""
        self._channels: dict[tuple[str, str, str, bytes], Channel] = {}
        self._effort = Effort()
        self._waiting_bytes = self._kept_bytes = self._messages = self._signals = 0

    def topic(self, name: str, type: str) -> Topic | None:
        """None if it is not picked."""
        name = "/" + name.lstrip("/")
        self.limits.check("max_variables", len(self._channels) + len(self.unpicked), "topics")
        if not self.choices.picks(name):
            self.unpicked[name] = None
            return None
        return self.topics.setdefault(name, Topic(type, FieldFinder(self.limits)))

    def channel(self, name: str, type: str, encoding: str, definition: bytes) -> Channel | None:
        if (topic := self.topic(name, type)) and (key := (name, type, encoding, definition)) not in self._channels:
            is_decoded = not (topic.is_picture or topic.is_log)
            # Definitions are parsed with the first batch, so that a topic without messages costs nothing.
            self._channels[key] = Channel(topic, partial(self._first_batch, key) if is_decoded else None)
        return self._channels.get((name, type, encoding, definition))

    def add(self, channel: Channel, time: int, buffer: bytes, start: int, end: int) -> None:
        """A message that lies in `buffer`. This is called for each, so it does little."""
        channel.times.append(time)
        if channel.decode:
            channel.payloads.append(buffer[start:end])
            self._waiting_bytes += end - start
        self._waiting_bytes += _MESSAGE_BYTES
        if self._waiting_bytes > _BATCH_BYTES:
            self.flush()

    def flush(self) -> None:
        """Decodes all that waits."""
        for (name, *_), channel in self._channels.items():
            if channel.times:
                self._messages += len(channel.times)
                self.limits.check("max_rows", self._messages, "messages")
                # Half the range leaves room for any difference of two.
                times = np.array(channel.times, np.uint64).clip(0, 1 << 62).astype(np.int64)
                channel.topic.times.append(times)
                try:
                    self._decode(channel, times)
                except InvalidInput as error:
                    raise type(error)(f"Topic {name}: {error} Pick other `topics`.") from None
                channel.times, channel.payloads = [], []
        self._waiting_bytes = 0

    def keep(self, topic: Topic, times: Integers, values: Values) -> None:
        """The values of messages that came at these times."""
        for name, rows, own, needs in topic.finder.fields(values):
            if not len(rows):
                continue
            self._signals += (name, needs) not in topic.signals and all(not summary for _, summary in needs)
            self.limits.check("max_variables", self._signals, "columns")
            is_whole = len(rows) == len(times) and (np.diff(rows) == 1).all()
            topic.signals[name, needs].append(Piece(times if is_whole else times[rows], own))
            size = own.codes.nbytes + sum(map(len, own.labels)) if isinstance(own, Texts) else own.nbytes
            self._kept_bytes += size
            self.limits.check("max_bytes", self._kept_bytes, "bytes of readings")

    def cut(self, lost_bytes: int) -> None:
        self.loss = f"its last {lost_bytes:,} bytes hold no whole message" if lost_bytes else "it was never closed"

    def _decode(self, channel: Channel, times: Integers) -> None:
        try:
            for batch in self._batches(channel.payloads):
                if channel.decode:
                    values, fits = channel.decode(batch)
                    channel.topic.misfits += int(np.count_nonzero(~fits))
                    self.keep(channel.topic, times[: len(batch)][fits], values)
                    times = times[len(batch) :]
        except Undecodable as problem:
            channel.topic.problem, channel.decode = str(problem), None

    def _batches(self, payloads: list[bytes]) -> Iterator[list[bytes]]:
        """One, unless the recorder has compressed each message, as ROS 2 can."""
        if payloads and not payloads[0].startswith(ZSTD_MAGIC):
            yield payloads
            return
        batch, size = list[bytes](), 0
        for number, payload in enumerate(payloads, start=1):
            batch.append(self.unpacker.chunk("zstd", payload, None))
            size += len(batch[-1])
            if size > _BATCH_BYTES or number == len(payloads):
                yield batch
                batch, size = [], 0

    def _first_batch(self, key: tuple[str, str, str, bytes], payloads: list[bytes]) -> Decoded:
        decode = self._channels[key].decode = self._decoder(*key[1:])
        return decode(payloads)

    def _decoder(self, type: str, encoding: str, definition: bytes) -> Decoder:
        if encoding in ("cdr", "ros1"):
            self._effort.spend(len(definition) // 50)
            text = definition.decode(errors="replace")
            found = layouts(type, text, self._own_types, self.limits, is_ros1=encoding == "ros1")
            return partial(decode_ros, layouts=found, effort=self._effort, is_cdr=encoding == "cdr")
        if encoding not in ("json", "protobuf"):
            raise Undecodable(f"its encoding is {encoding[:40]!r}, and not ROS 1, CDR, JSON or protobuf")
        from pcdist.formats.recordings import other_messages  # protobuf is slow to import.

        parse = (
            other_messages.parse_json if encoding == "json" else other_messages.protobuf_parser(type, definition)
        )
        return partial(other_messages.decode_objects, parse=parse, limits=self.limits)

    @cached_property
    def _own_types(self) -> Types:
        return folder_types(self.choices.definitions, self.limits) if self.choices.definitions else {}
