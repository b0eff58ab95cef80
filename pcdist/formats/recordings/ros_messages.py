"""Decodes ROS 1 and ROS 2 (CDR) messages, a field at a time for a whole batch.

Each message has a position, and each step moves all positions at once. One that is led past its message's end
reads harmless rubbish from then on, and the message is sorted out afterwards.
"""

from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcdist.circuit.circuit import Integers
from pcdist.formats.recordings.definitions import TEXT, ArrayOf, Layout, Struct, is_fixed, least_bytes
from pcdist.formats.recordings.values import (
    LONGEST_LABEL,
    SHORT_ARRAY,
    Arrays,
    Decoded,
    Texts,
    Undecodable,
    Unread,
    Values,
    positions_within,
    texts,
)

_CDR_HEADER = 4
_CDR_PADDING = 7
"""Some middleware fills a message up to a multiple of four bytes, or eight."""
_MOST_ELEMENTS = 1 << 23
"""Of one field in a batch. Past that, arrays give only their lengths."""
_SLACK = 8 * SHORT_ARRAY + LONGEST_LABEL
_SKIPPED = Unread("skipped")
_MOST_STEPS, _FEWEST_STEPS, _BYTES_FOR_A_STEP = 200_000, 2_000, 100
"""The most take about two seconds. A path of a thousand poses takes 10,000, and has 80,000 bytes."""


class Effort:
    """Bounds a recording's steps by its size. A step costs as much for one message as for a thousand."""

    def __init__(self) -> None:
        self.steps = _MOST_STEPS

    def earn(self, size: int) -> None:
        self.steps = min(self.steps + size // _BYTES_FOR_A_STEP, _MOST_STEPS)

    def spend(self, steps: int = 1) -> None:
        self.steps -= steps
        if self.steps < 0:
            self.steps = _FEWEST_STEPS
            raise Undecodable("its messages have too many parts")


def decode_ros(payloads: list[bytes], layouts: Sequence[Struct], effort: Effort, *, is_cdr: bool) -> Decoded:
    """By the first layout that all messages fit, or else by the one that most do."""
    effort.earn(sum(map(len, payloads)))
    attempts = []
    for layout in layouts:
        cursor = _Cursor.over(payloads, effort, is_cdr)
        values = cursor.read(layout)
        left = cursor.end - cursor.at
        fits = (left >= 0) & (left <= _CDR_PADDING * is_cdr)
        attempts.append((np.count_nonzero(fits), -int(left[fits].max(initial=0) > 3), layout, values, fits))
        if attempts[-1][:2] == (len(payloads), 0):
            break
    *_, layout, values, fits = max(attempts, key=lambda attempt: attempt[:2])
    if not fits.all():
        values = _Cursor.over(list(compress(payloads, fits)), effort, is_cdr).read(layout)
    return Decoded(values, fits)


class _Cursor:
    def __init__(self, buffer: bytes, effort: Effort, is_cdr: bool, places: Sequence[NDArray[Any]]) -> None:
        self.buffer, self.effort, self.is_cdr = buffer, effort, is_cdr
        self.at, self.end, self.is_big_endian = places

    @classmethod
    def over(cls, payloads: list[bytes], effort: Effort, is_cdr: bool) -> "_Cursor":
        """CDR aligns a number within its message. With each message aligned, that is within the buffer too."""
        sizes = np.fromiter(map(len, payloads), np.int64, len(payloads))
        padding = -sizes % 8 if is_cdr else np.zeros_like(sizes)
        parts = [bytes(_CDR_HEADER)] * (2 * len(payloads) + 1)
        parts[1::2], parts[2::2] = payloads, map([bytes(size) for size in range(8)].__getitem__, padding.tolist())
        buffer = b"".join([*parts, bytes(_SLACK)])
        starts = _CDR_HEADER + (sizes + padding).cumsum() - sizes - padding
        if not is_cdr:
            return cls(buffer, effort, is_cdr, (starts, starts + sizes, np.zeros(len(sizes), bool)))
        encoding = _windows(buffer, ">u2", 1)[starts, 0]
        return cls(buffer, effort, is_cdr, (starts + _CDR_HEADER, starts + sizes * (encoding < 2), encoding == 0))

    def read(self, layout: Layout, *, skip: bool = False) -> Values:
        self.effort.spend()
        if isinstance(layout, Struct):
            return {name: self.read(field, skip=skip) for name, field in layout.fields.items()}
        if isinstance(layout, ArrayOf):
            return self._arrays(layout, skip)
        if layout == TEXT:
            return self._texts(skip)
        size = least_bytes(layout)
        starts = self._aligned(size)
        self.at = starts + size
        return _SKIPPED if skip else self._numbers(layout, starts, self.is_big_endian)

    def _part(self, rows: Integers, at: Integers) -> "_Cursor":
        return _Cursor(self.buffer, self.effort, self.is_cdr, (at, self.end[rows], self.is_big_endian[rows]))

    def _aligned(self, size: int) -> Integers:
        return (self.at + (size - 1)) & -size if self.is_cdr and size > 1 else self.at

    def _numbers(self, kind: str, starts: Integers, swapped: NDArray[np.bool_], width: int = 1) -> NDArray[Any]:
        """`width` of them from each start."""
        windows = _windows(self.buffer, "uint8" if kind == "bool" else kind, width)
        numbers = windows[np.minimum(starts, len(windows) - 1)]
        if swapped.any():
            numbers[swapped] = numbers[swapped].byteswap()
        return numbers.ravel() != 0 if kind == "bool" else numbers.ravel()

    def _lengths(self, element_bytes: int, fixed: int | None = None) -> Integers:
        """0 where the message has no room for so many elements."""
        lengths = np.full(len(self.at), fixed) if fixed is not None else np.array(self.read("uint32"), np.int64)
        too_long = self.at + lengths * max(element_bytes, 1) > self.end
        if (too_long := too_long & (lengths > 0)).any():
            self.at = np.where(too_long, self.end + 1, self.at)
            lengths[too_long] = 0
        return lengths

    def _texts(self, skip: bool) -> Values:
        lengths = self._lengths(1)
        starts, self.at = self.at, self.at + lengths
        if skip:
            return _SKIPPED
        lengths = np.minimum(lengths, LONGEST_LABEL + 1)
        width = int(lengths.max(initial=1))
        windows = _windows(self.buffer, "uint8", width)
        letters = windows[np.minimum(starts, len(windows) - 1)]
        if (lengths < width).any():
            letters *= np.arange(width, dtype=np.uint8) < lengths.astype(np.uint8)[:, None]
        cells = letters.view(f"S{width}").ravel()
        if len(cells) and (letters == letters[0]).all():
            return Texts(np.zeros(len(cells), np.int64), texts(cells[:1].tolist()).labels)
        return texts(cells.tolist())

    def _arrays(self, layout: ArrayOf, skip: bool) -> Values:
        element, size = layout.element, least_bytes(layout.element)
        lengths = self._lengths(size, layout.length)
        longest = int(lengths.max(initial=0))
        is_raw = element in ("uint8", "int8") and longest > SHORT_ARRAY
        skip = skip or is_raw or lengths.sum() * max(size // 8, 1) > _MOST_ELEMENTS
        if not isinstance(element, str) or element == TEXT:
            starts = self._element_starts(element, lengths, skip)
            rows = np.repeat(np.arange(len(lengths)), 0 if skip else lengths)
            return Arrays(lengths, None if skip else self._part(rows, starts).read(element))
        starts = np.where(lengths > 0, self._aligned(size), self.at)
        self.at = starts + size * lengths
        if skip:
            return Arrays(lengths, None)
        if 0 < longest <= SHORT_ARRAY and (lengths == longest).all():
            return Arrays(lengths, self._numbers(element, starts, self.is_big_endian, longest))
        starts = np.repeat(starts, lengths) + size * positions_within(lengths)
        return Arrays(lengths, self._numbers(element, starts, np.repeat(self.is_big_endian, lengths)))

    def _element_starts(self, element: Layout, lengths: Integers, skip: bool) -> Integers:
        """Steps over the arrays. Elements of one size are evenly spaced from the second on."""
        first = lengths.cumsum() - lengths
        starts = np.empty(0 if skip else lengths.sum(), np.int64)
        self.at, rows = self.at.copy(), np.arange(len(lengths))
        for position in range(int(lengths.max(initial=0))):
            rows = rows[lengths[rows] > position]
            part = self._part(rows, before := self.at[rows])
            part.read(element, skip=True)
            if position == 1 and is_fixed(element):
                stride, others = part.at - before, lengths[rows] - 1
                self.at[rows] = before + stride * others
                if not skip:
                    steps = positions_within(others)
                    places = np.repeat(first[rows] + 1, others) + steps
                    starts[places] = np.repeat(before, others) + np.repeat(stride, others) * steps
                break
            self.at[rows] = part.at
            if not skip:
                starts[first[rows] + position] = before
        return starts


def _windows(buffer: bytes, kind: str, width: int) -> NDArray[Any]:
    """A view whose row i has the `width` numbers that begin at byte i."""
    size = np.dtype(kind).itemsize
    return np.ndarray((len(buffer) - size * width + 1, width), kind, buffer, strides=(1, size))
