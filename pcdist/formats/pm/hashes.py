"""Finds out which label a hash in a probabilistic-model file stands for."""

import re
import struct
import uuid
from collections.abc import Collection, Iterable, Mapping

from pcdist.circuit.align import HASH_RECIPE
from pcdist.circuit.variables import Label, Variable
from pcdist.errors import InvalidCircuit, InvalidInput

LabelHashes = Mapping[str, str | int]
"""Each text label's hash in the process that saved a file. JSON needs strings for numbers this large."""

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_WORD = (1 << 64) - 1
_SIPHASH_ROUNDS = ((1, 3), (2, 4))
"""Python hashes text with SipHash-1-3 since 3.11, and with SipHash-2-4 before."""


def checked_hashes(label_hashes: LabelHashes | None) -> dict[str, int]:
    if not isinstance(label_hashes, Mapping | None):
        raise InvalidInput('`label_hashes` must map labels to hashes, like {"top": "-4029446457025610283"}.')
    hashes = {}
    for label, value in (label_hashes or {}).items():
        try:
            hashes[label] = int(str(value))
        except ValueError:
            raise InvalidInput(
                f"In `label_hashes`, the hash of {label!r} is {value!r}, but must be a whole number. "
                "Send it as a string, so that no digit is lost."
            ) from None
    return hashes


def labels_by_hash(
    variable: str, labels: Collection[Label], keys: Collection[int], known: Mapping[str, int]
) -> dict[int, Label] | None:
    """The label of every key, or None if they are hashes of text under an unknown salt."""
    numbers = [(hash(label), label) for label in labels if not isinstance(label, str)]
    texts = [label for label in labels if isinstance(label, str)]
    # The hash of a UUID is that of its number, in every process.
    known = {text: hash(uuid.UUID(text)) for text in texts if _UUID.fullmatch(text)} | dict(known)
    for rounds in (None, *_SIPHASH_ROUNDS):
        if rounds:
            hashes = numbers + [(unsalted_hash(text, *rounds), text) for text in texts]
        else:
            hashes = numbers + [(known[text], text) for text in texts if text in known]
        table = dict(hashes)
        if all(key in table for key in keys):
            _check_distinct(variable, hashes, table, keys)
            return table
    unknown = sorted(set(keys) - {key for key, _ in numbers})
    if len(unknown) > len(texts):
        raise InvalidCircuit(f"Variable {variable!r}: the key {unknown[0]} is the hash of none of its labels.")
    return None


def enum_values(names: list[str], keys: Collection[int], known: Mapping[str, int]) -> dict[int, Label] | None:
    """After 26.7, the members of an IntEnum or StrEnum are saved by name, but still hashed by value.

    An integer is its own hash, and far smaller than that of any text. A text value is found in `known`, or as
    a usual spelling of its name.
    """
    if all(abs(key) < 2**40 for key in keys):
        return {key: key for key in keys}
    spellings = [name.lower().replace("_", gap) for name in names for gap in "_- "]
    spellings += [spell(text) for text in spellings for spell in (str.capitalize, str.title, str.upper)]
    table = {unsalted_hash(text): text for text in spellings} | {key: text for text, key in known.items()}
    return {key: table[key] for key in keys} if all(key in table for key in keys) else None


def hash_warnings(variables: Iterable[Variable]) -> list[str]:
    if not (names := [repr(variable.name) for variable in variables if variable.hashed]):
        return []
    return [
        f"The labels of {', '.join(names)} are hashes, and neither the file nor `label_hashes` says which is "
        f"which. The circuit compares only with others that the same process saved. {HASH_RECIPE}"
    ]


def _check_distinct(
    variable: str, hashes: Iterable[tuple[int, Label]], table: dict[int, Label], keys: Collection[int]
) -> None:
    for key, label in hashes:
        if key in keys and table[key] != label:
            raise InvalidCircuit(
                f"Variable {variable!r}: the labels {label!r} and {table[key]!r} have the same hash, {key}, "
                "so the file does not tell them apart. Rename one, or use an integer variable."
            )


def unsalted_hash(text: str, rounds: int = 1, final_rounds: int = 3) -> int:
    """`hash(text)` under PYTHONHASHSEED=0: SipHash with a key of zeros, at 1, 2 or 4 bytes a letter."""
    if not text:
        return 0
    widest = ord(max(text))
    data = text.encode("latin-1" if widest < 0x100 else "utf-16-le" if widest < 0x10000 else "utf-32-le")
    padded = data + bytes(7 - len(data) % 8) + bytes([len(data) % 256])
    a, b, c, d = struct.unpack(">4Q", b"somepseudorandomlygeneratedbytes")
    for (word,) in struct.iter_unpack("<Q", padded):
        a, b, c, d = _mixed(a, b, c, d ^ word, rounds)
        a ^= word
    a, b, c, d = _mixed(a, b, c ^ 0xFF, d, final_rounds)
    signed = int.from_bytes((a ^ b ^ c ^ d).to_bytes(8), signed=True)
    return -2 if signed == -1 else signed


def _mixed(a: int, b: int, c: int, d: int, rounds: int) -> tuple[int, int, int, int]:
    for _ in range(rounds):
        a, c = (a + b) & _WORD, (c + d) & _WORD
        b, d = _rotated(b, 13) ^ a, _rotated(d, 16) ^ c
        a, c = (_rotated(a, 32) + d) & _WORD, (c + b) & _WORD
        b, d = _rotated(b, 17) ^ c, _rotated(d, 21) ^ a
        c = _rotated(c, 32)
    return a, b, c, d


def _rotated(word: int, bits: int) -> int:
    return (word << bits | word >> 64 - bits) & _WORD
