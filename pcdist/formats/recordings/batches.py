"""Messages that wait to be decoded. They share a buffer: an object for each would take most of the time."""

from array import array
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from pcdist.circuit.circuit import Integers

BATCH_BYTES = 1 << 22
"""A step of decoding costs about as much for one message as for a thousand, so batches are large."""
_SLACK = bytes(1024)
"""Follows the last message, so that a short text or array can be read from any place in the buffer."""
_LATEST = 1 << 62
"""Half the range of times leaves room for any difference of two."""


class Payloads(NamedTuple):
    buffer: bytes
    starts: Integers
    ends: Integers

    @classmethod
    def of(cls, payloads: Sequence[bytes]) -> Self:
        sizes = np.array([len(each) for each in payloads], np.int64)
        return cls(b"".join([*payloads, _SLACK]), sizes.cumsum() - sizes, sizes.cumsum())

    def each(self) -> Iterator[bytes]:
        return (
            self.buffer[start:end] for start, end in zip(self.starts.tolist(), self.ends.tolist(), strict=True)
        )

    def gather(self, starts: Integers, kind: Any, width: int = 1) -> NDArray[Any]:
        """`width` values of this type from each start, end to end. A start past the buffer gives zeros."""
        size = np.dtype(kind).itemsize * width
        # A view whose entry i begins at byte i. NumPy moves whole numbers faster than raw bytes.
        entry = f"u{size}" if size in (1, 2, 4, 8) else f"V{size}"
        view: NDArray[Any] = np.ndarray(len(self.buffer) - size + 1, entry, self.buffer, strides=(1,))
        is_inside = starts.max(initial=0) < len(view)
        return view[starts if is_inside else np.minimum(starts, len(view) - 1)].view(kind)


class MessageBatch:
    """Channels go by their numbers here, and times are in nanoseconds."""

    def __init__(self) -> None:
        self._parts: list[bytes] = []
        self._size = 0
        self._entries = array("Q")
        """For each message its channel, time, start and end."""

    def add(self, channel: int, time: int, payload: bytes) -> bool:
        """Whether the batch is full now."""
        self._parts.append(payload)
        start, self._size = self._size, self._size + len(payload)
        self._entries.extend((channel, time, start, self._size))
        return self._size + 16 * len(self._entries) > BATCH_BYTES

    def add_all(self, channels: Integers, times: Integers, payloads: Payloads) -> bool:
        """A buffer that is mostly other things, such as pictures, is not kept."""
        if 2 * (payloads.ends - payloads.starts).sum() < len(payloads.buffer):
            payloads = Payloads.of(list(payloads.each()))
        entries = np.column_stack([channels, times, payloads.starts + self._size, payloads.ends + self._size])
        self._entries.frombytes(entries.tobytes())
        self._parts.append(payloads.buffer)
        self._size += len(payloads.buffer)
        return self._size + 16 * len(self._entries) > BATCH_BYTES

    def by_channel(self) -> Iterator[tuple[int, Integers, Payloads]]:
        buffer = b"".join([*self._parts, _SLACK])
        self._parts.clear()
        channels, times, starts, ends = np.frombuffer(self._entries, np.int64).reshape(-1, 4).T
        times = np.where(times < 0, _LATEST, np.minimum(times, _LATEST))
        for channel in np.flatnonzero(np.bincount(channels)).tolist():
            rows = np.flatnonzero(channels == channel)
            yield channel, times[rows], Payloads(buffer, starts[rows], ends[rows])
