"""Collects the messages of a recording, and decodes them in batches, so that only their numbers stay in memory."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcdist.circuit.circuit import Integers
from pcdist.errors import InvalidInput
from pcdist.formats.limits import Limits
from pcdist.formats.recordings.batches import BATCH_BYTES, MessageBatch, Payloads
from pcdist.formats.recordings.definitions import Types, folder_types, layouts
from pcdist.formats.recordings.fields import FieldFinder
from pcdist.formats.recordings.recognition import ZSTD_MAGIC
from pcdist.formats.recordings.ros_messages import Effort, decode_ros
from pcdist.formats.recordings.unpacking import Unpacker
from pcdist.formats.recordings.values import Decoded, Texts, Undecodable, Values
from pcdist.table.topics import picks

_LARGEST_DECODED = 1 << 22
"""A larger message is a picture of some kind. Decoded, it might take a hundred times its size."""
_TOO_LARGE = f"a message has more than {_LARGEST_DECODED:,} bytes"
_PICTURES = re.compile(
    r"(?:Raw|Compressed|Disparity)?Image|CompressedVideo|(?:Compressed)?PointCloud2?|FFMPEGPacket|VelodyneScan"
    r"|OccupancyGrid|Grid(?:Map)?|Octomap|Marker(?:Array)?|SceneUpdate"
)
_LOGS = re.compile(
    r"(?:rcl_interfaces|rosgraph_msgs|foxglove\w*|rosbag2_interfaces)\W.*(?:Log|Event)|.*/srv/.*_Event"
)

Decoder = Callable[[Payloads], Decoded]


class Choices(NamedTuple):
    """The options of a table that concern recordings."""

    topics: Sequence[str] = ()
    rate: float | None = None
    definitions: str | None = None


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
    """The messages of a topic that have one definition."""

    number: int
    name: str
    topic: Topic
    form: tuple[str, str, bytes]
    """Their type, encoding and definition."""
    is_decoded: bool

    def give_up(self, problem: str) -> None:
        if self.is_decoded:
            self.topic.problem, self.is_decoded = problem, False


class Recording:
    """The topics of one file."""

    def __init__(self, choices: Choices, limits: Limits, unpacker: Unpacker) -> None:
        self.choices, self.limits, self.unpacker = choices, limits, unpacker
        self.topics: dict[str, Topic] = {}
        self.unpicked: dict[str, None] = {}
        self.warnings: list[str] = []
        self.loss: str | None = None
        """If the file is cut, what became of its end."""
        self.channels: list[Channel] = []
        self._by_form: dict[tuple[str, str, str, bytes], Channel] = {}
        self._decoders: dict[tuple[str, str, bytes], Decoder] = {}
        self._batch = MessageBatch()
        self._effort = Effort()
        self._kept_bytes = self._messages = self._signals = 0

    def topic(self, name: str, type: str) -> Topic | None:
        """None if it is not picked."""
        name = "/" + name.lstrip("/")
        self.limits.check("max_variables", len(self.channels) + len(self.unpicked), "topics")
        if not picks(self.choices.topics, name):
            self.unpicked[name] = None
            return None
        return self.topics.setdefault(name, Topic(type, FieldFinder(self.limits)))

    def channel(self, name: str, type: str, encoding: str, definition: bytes) -> Channel | None:
        key = (name, type, encoding, definition)
        if key not in self._by_form and (topic := self.topic(name, type)):
            is_decoded = not (topic.is_picture or topic.is_log)
            self.channels.append(Channel(len(self.channels), name, topic, key[1:], is_decoded))
            self._by_form[key] = self.channels[-1]
        return self._by_form.get(key)

    def add(self, channel: Channel, time: int, buffer: bytes, start: int, end: int) -> None:
        """A message that lies in `buffer`."""
        if end - start > _LARGEST_DECODED:
            channel.give_up(_TOO_LARGE)
        if self._batch.add(channel.number, time, buffer[start:end] if channel.is_decoded else b""):
            self.flush()

    def add_all(self, channels: Integers, times: Integers, payloads: Payloads) -> None:
        for number in channels[payloads.ends - payloads.starts > _LARGEST_DECODED].tolist():
            self.channels[number].give_up(_TOO_LARGE)
        is_decoded = np.array([channel.is_decoded for channel in self.channels], bool)[channels]
        wanted = payloads._replace(ends=np.where(is_decoded, payloads.ends, payloads.starts))
        if self._batch.add_all(channels, times, wanted):
            self.flush()

    def flush(self) -> None:
        """Decodes all that waits."""
        batch, self._batch = self._batch, MessageBatch()
        for number, times, payloads in batch.by_channel():
            channel = self.channels[number]
            self._messages += len(times)
            self.limits.check("max_rows", self._messages, "messages")
            channel.topic.times.append(times)
            try:
                if channel.is_decoded:
                    self._decode(channel, times, payloads)
            except Undecodable as problem:
                channel.give_up(str(problem))
            except InvalidInput as error:
                raise type(error)(f"Topic {channel.name}: {error} Pick other `topics`.") from None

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

    def _decode(self, channel: Channel, times: Integers, payloads: Payloads) -> None:
        if channel.form not in self._decoders:
            self._decoders[channel.form] = self._decoder(*channel.form)
        for unpacked in self._unpacked(payloads):
            values, fits = self._decoders[channel.form](unpacked)
            channel.topic.misfits += int(np.count_nonzero(~fits))
            self.keep(channel.topic, times[: len(fits)][fits], values)
            times = times[len(fits) :]

    def _unpacked(self, payloads: Payloads) -> Iterator[Payloads]:
        """ROS 2 can compress each message."""
        if not payloads.buffer.startswith(ZSTD_MAGIC, payloads.starts[0]):
            yield payloads
            return
        plain, size = list[bytes](), 0
        for number, payload in enumerate(payloads.each(), start=1):
            plain.append(self.unpacker.chunk("zstd", payload, None))
            if len(plain[-1]) > _LARGEST_DECODED:
                raise Undecodable(_TOO_LARGE)
            size += len(plain[-1])
            if size > BATCH_BYTES or number == len(payloads.starts):
                yield Payloads.of(plain)
                plain, size = [], 0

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
