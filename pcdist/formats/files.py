"""Circuits to and from files. A file's format is told by its content, and nothing in it is ever run."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pcdist.circuit.circuit import Circuit
from pcdist.errors import InvalidFile, InvalidInput
from pcdist.formats.contents import decompressed, file_bytes
from pcdist.formats.limits import DEFAULT_LIMITS, Limits
from pcdist.formats.pm.hashes import LabelHashes, checked_hashes
from pcdist.formats.recognition import is_pickle, refuse_foreign, start_of
from pcdist.formats.registry import READERS
from pcdist.formats.source import Source
from pcdist.formats.writing import write_circuit

__all__ = ["holds_circuit", "load", "looks_like_circuit", "read_circuit", "write_circuit"]

_KNOWN = ", ".join(reader.title for reader in READERS if reader.title)


def load(
    path: str | os.PathLike[str], *, label_hashes: LabelHashes | None = None, limits: Limits = DEFAULT_LIMITS
) -> Circuit:
    """The circuit in a file of any known format, plain or gzipped.

    >>> import pcdist
    >>> from pcdist.examples import path
    >>> sorted(variable.name for variable in pcdist.load(path("robot_before.json")).variables)
    ['attempts', 'grasp', 'relative_x', 'relative_y', 'torso_height']

    Parameters
    ----------
    path
        The file. Its content tells its format.
    label_hashes
        For labels that probabilistic-model has saved as hashes; see `pcdist.label_hashes`.
    limits
        The largest file and circuit to accept.

    Returns
    -------
    Circuit
        Its `warnings` name what was doubtful in the file.
    """
    return read_circuit(file_bytes(path, limits), label_hashes=label_hashes, limits=limits)


def read_circuit(
    data: bytes, *, label_hashes: LabelHashes | None = None, limits: Limits = DEFAULT_LIMITS
) -> Circuit:
    """Like `load`, for a file's bytes."""
    known_hashes = checked_hashes(label_hashes)
    source = Source(decompressed(data, limits), limits, known_hashes)
    if not source.content or source.content.isspace():
        raise InvalidFile("The file is empty.")
    refuse_foreign(source.content)
    with _collector_paused():
        for reader in READERS:
            if reader.recognises(source):
                return reader.read(source)
    if source.is_json:
        raise InvalidFile(f"The file is JSON, but holds no circuit in a known format. Known are {_KNOWN}.")
    raise InvalidFile(
        f"The file starts with {source.head[:30]!r}, which is no known format of circuits. Known are {_KNOWN}. "
        "JSON starts with `{` and has no comments. If it is a table, learn a circuit from it or use `compare`."
    )


def looks_like_circuit(data: bytes) -> bool:
    """Whether a plain or gzipped file is meant as a circuit, rather than a table. It may still be refused."""
    source = Source(start_of(data), DEFAULT_LIMITS, {})
    return is_pickle(source.content) or source.is_json or any(reader.recognises(source) for reader in READERS)


def holds_circuit(content: bytes) -> bool:
    """Whether a reader recognises the file. Unlike `looks_like_circuit`, this tells a circuit from other JSON."""
    source = Source(content, DEFAULT_LIMITS, {})
    with suppress(InvalidInput):
        return any(reader.recognises(source) for reader in READERS)
    return False


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Reading makes millions of containers and no cycles; looking for some would double the time."""
    if not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
