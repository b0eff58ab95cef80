"""What the columns of a Parquet file will unpack to. polars does not tell, but their pages' headers do."""

from collections import Counter
from typing import Any

_STOP, _TRUE, _FALSE, _BYTE, _DOUBLE, _BINARY, _LIST, _SET, _STRUCT = 0, 1, 2, 3, 7, 8, 9, 10, 12
# The numbers of fields, from parquet.thrift.
_ROW_GROUPS, _CHUNKS, _CHUNK_DETAILS = 4, 1, 3
_PATH, _VALUES, _PACKED_SIZE, _FIRST_PAGE, _DICTIONARY = 3, 5, 7, 9, 11
_PAGE_SIZE, _PACKED_PAGE_SIZE, _PAGE_KINDS, _PAGE_VALUES = 2, 3, (5, 7, 8), 1


def unpacked_sizes(content: bytes) -> Counter[str]:
    """By column, in bytes, with at least 8 for each value. Damage shows as any of Python's plain errors."""
    footer = _Thrift(content, len(content) - 8 - int.from_bytes(content[-8:-4], "little")).read(_STRUCT)
    sizes, room = Counter[str](), len(content)
    for chunk in (chunk[_CHUNK_DETAILS] for group in footer[_ROW_GROUPS] for chunk in group[_CHUNKS]):
        pages = _Thrift(content, chunk.get(_DICTIONARY) or chunk[_FIRST_PAGE])
        if (room := room - max(chunk[_PACKED_SIZE], 0)) < 0:
            raise ValueError("the columns overlap")
        end, size = pages.at + chunk[_PACKED_SIZE], 0
        while pages.at < end and chunk[_VALUES]:
            page = pages.read(_STRUCT)
            values = max((page[kind][_PAGE_VALUES] for kind in _PAGE_KINDS if kind in page), default=0)
            size += max(page[_PAGE_SIZE], 8 * values, 0)
            pages.at += max(page[_PACKED_PAGE_SIZE], 0)
        sizes[chunk[_PATH][0].decode()] += max(size, 8 * chunk[_VALUES])
    return sizes


class _Thrift:
    """The compact protocol. A struct is a dict by the numbers of its fields."""

    def __init__(self, content: bytes, at: int) -> None:
        if at < 0:
            raise ValueError(at)
        self.content, self.at = content, at

    def read(self, kind: int) -> Any:
        if kind == _STRUCT:
            fields, number = {}, 0
            while (head := self._bytes(1)[0]) != _STOP:
                number = number + (head >> 4) if head >> 4 else self._signed()
                fields[number] = head & 15 == _TRUE if head & 15 in (_TRUE, _FALSE) else self.read(head & 15)
            return fields
        if kind in (_LIST, _SET):
            head = self._bytes(1)[0]
            return [self.read(head & 15) for _ in range(self._unsigned() if head >> 4 == 15 else head >> 4)]
        if kind in (_BINARY, _DOUBLE):
            return self._bytes(8 if kind == _DOUBLE else self._unsigned())
        return self._bytes(1)[0] if kind <= _BYTE else self._signed()

    def _bytes(self, count: int) -> bytes:
        self.at += count
        if self.at > len(self.content):
            raise ValueError("past the end")
        return self.content[self.at - count : self.at]

    def _unsigned(self) -> int:
        number = 0
        for shift in range(0, 70, 7):
            byte = self._bytes(1)[0]
            number |= (byte & 127) << shift
            if byte < 128:
                return number
        raise ValueError("an endless number")

    def _signed(self) -> int:
        number = self._unsigned()
        return number >> 1 ^ -(number & 1)
