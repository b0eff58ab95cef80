"""Decodes ROS 1 and ROS 2 (CDR) messages, a field at a time for a whole batch.

Each message has a position, and each step moves all positions at once. One that is led past its message's end
reads harmless rubbish from then on, and the message is sorted out afterwards.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcdist.circuit.circuit import Integers
from pcdist.formats.recordings.batches import Payloads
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
)

_CDR_HEADER = 4
_CDR_PADDING = 7
"""Some middleware fills a message up to a multiple of four bytes, or eight."""
_WORD_MASKS = np.array([(1 << 8 * letters) - 1 for letters in range(9)], np.uint64)
_MIXER = np.uint64(0x9E3779B97F4A7C15)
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


def decode_ros(payloads: Payloads, layouts: Sequence[Struct], effort: Effort, *, is_cdr: bool) -> Decoded:
    """By the first layout that all messages fit, or else by the one that most do."""
    _, starts, ends = payloads
    effort.earn(int((ends - starts).sum()))
    is_big_endian = np.zeros(len(starts), bool)
    if is_cdr:
        encoding = payloads.gather(starts, ">u2")
        # No message of a later encoding than plain CDR fits.
        starts, ends, is_big_endian = starts + _CDR_HEADER, np.where(encoding < 2, ends, starts), encoding == 0
    whole = _Cursor(payloads, effort, is_cdr, starts, starts, ends, is_big_endian)
    attempts = []
    for layout in layouts:
        cursor = replace(whole)
        values = cursor.read(layout)
        left = ends - cursor.at
        fits = (left >= 0) & (left <= _CDR_PADDING * is_cdr)
        attempts.append((np.count_nonzero(fits), -int(left[fits].max(initial=0) > 3), layout, values, fits))
        if attempts[-1][:2] == (len(starts), 0):
            break
    *_, layout, values, fits = max(attempts, key=lambda attempt: attempt[:2])
    return Decoded(values if fits.all() else whole.part(fits, starts[fits]).read(layout), fits)


@dataclass
class _Cursor:
    payloads: Payloads
    effort: Effort
    is_cdr: bool
    at: Integers
    origin: Integers
    """CDR aligns each number from the start of its message."""
    end: Integers
    is_big_endian: NDArray[np.bool_]
    alignment: int = 1
    """What all positions are known to be aligned to."""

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
        self.at, self.alignment = starts + size, size
        return _SKIPPED if skip else self._numbers(layout, starts, self.is_big_endian)

    def part(self, rows: NDArray[Any], at: Integers) -> "_Cursor":
        places = self.origin[rows], self.end[rows], self.is_big_endian[rows]
        return _Cursor(self.payloads, self.effort, self.is_cdr, at, *places)

    def _aligned(self, size: int) -> Integers:
        return (
            self.at + ((self.origin - self.at) & (size - 1)) if self.is_cdr and size > self.alignment else self.at
        )

    def _numbers(self, kind: str, starts: Integers, swapped: NDArray[np.bool_], width: int = 1) -> NDArray[Any]:
        """`width` of them from each start."""
        numbers = self.payloads.gather(starts, "uint8" if kind == "bool" else kind, width)
        if swapped.any():
            numbers = np.where(np.repeat(swapped, width), numbers.byteswap(), numbers)
        return numbers != 0 if kind == "bool" else numbers

    def _lengths(self, element_bytes: int, fixed: int | None = None) -> Integers:
        """0 where the message has no room for so many elements."""
        lengths = np.full(len(self.at), fixed) if fixed is not None else np.array(self.read("uint32"), np.int64)
        too_long = self.at + lengths * max(element_bytes, 1) > self.end
        if (too_long := too_long & (lengths > 0)).any():
            self.at = np.where(too_long, self.end + 1, self.at)
            lengths[too_long] = 0
        self.alignment = 1
        return lengths

    def _texts(self, skip: bool) -> Values:
        lengths = self._lengths(1)
        starts, self.at = self.at, self.at + lengths
        if skip:
            return _SKIPPED
        # Equal texts are found by a hash of their words of eight letters.
        lengths = np.minimum(lengths, LONGEST_LABEL + 1)
        hashes = np.zeros(len(starts), np.uint64)
        for offset in range(0, int(lengths.max(initial=0)), 8):
            hashes ^= self.payloads.gather(starts + offset, "<u8") & _WORD_MASKS.take(
                lengths - offset, mode="clip"
            )
            hashes *= _MIXER
            hashes ^= hashes >> np.uint64(32)
        in_order = np.sort(hashes)
        distinct = np.append(in_order[:1], in_order[1:][in_order[1:] != in_order[:-1]])
        codes, examples = distinct.searchsorted(hashes), np.empty(len(distinct), np.int64)
        examples[codes] = np.arange(len(codes))
        cells = Payloads(self.payloads.buffer, starts[examples], starts[examples] + lengths[examples]).each()
        return Texts(codes, [cell.rstrip(b"\0").decode(errors="replace") for cell in cells])

    def _arrays(self, layout: ArrayOf, skip: bool) -> Values:
        element, size = layout.element, least_bytes(layout.element)
        lengths = self._lengths(size, layout.length)
        longest = int(lengths.max(initial=0))
        is_raw = element in ("uint8", "int8") and longest > SHORT_ARRAY
        skip = skip or is_raw
        if not isinstance(element, str) or element == TEXT:
            starts = self._element_starts(element, lengths, skip)
            rows = np.repeat(np.arange(len(lengths)), 0 if skip else lengths)
            return Arrays(lengths, None if skip else self.part(rows, starts).read(element))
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
            part = self.part(rows, before := self.at[rows])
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
