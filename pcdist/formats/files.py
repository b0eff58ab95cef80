"""Circuits to and from files. A file's format is told by its content, and nothing in it is ever run."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager

from pcdist.circuit.circuit import Circuit
from pcdist.errors import InvalidFile
from pcdist.formats.jpc import read_jpc
from pcdist.formats.json_text import parse_json
from pcdist.formats.limits import DEFAULT_LIMITS, Limits, decompressed, file_bytes
from pcdist.formats.native.reader import read_native
from pcdist.formats.pm.hashes import LabelHashes, checked_hashes
from pcdist.formats.pm.reader import is_pm, read_pm, without_real_lines
from pcdist.formats.psdd import read_psdd
from pcdist.formats.pyjpt import read_pyjpt
from pcdist.formats.recognition import decoded, looks_like_circuit, recognise
from pcdist.formats.spn import read_spn
from pcdist.formats.writing import Format, write_circuit

__all__ = ["Format", "load", "looks_like_circuit", "read_circuit", "write_circuit"]

_KNOWN = "pcdist's JSON, the JSON of probabilistic-model and of pyjpt, .psdd, .jpc and .spn, plain or gzipped"
_TEXT_READERS = {"psdd": read_psdd, "jpc": read_jpc, "spn": read_spn}
_REFUSALS = {
    "pickle": (
        "The file is a pickle, which is never opened, because that would run any code in it. Save the model "
        "as text: `tree.save(path, protocol='json')` in pyjpt, `json.dump(model.to_json(), file)` in "
        "probabilistic-model. PyJuice has only pickles: copy its nodes into a `pcdist.CircuitBuilder` and "
        "use `pcdist.save`."
    ),
    "vtree": "The file is a vtree, which only orders variables and has no probabilities. Use the .psdd beside it.",
    "regression": (
        "The file is a regression or logistic circuit, which gives scores and is no distribution. "
        "It is the model of an expected prediction, beside a circuit such as a .psdd."
    ),
}


def load(
    path: str | os.PathLike[str], *, label_hashes: LabelHashes | None = None, limits: Limits = DEFAULT_LIMITS
) -> Circuit:
    """`pcdist.load("monday.json")`: the circuit in a file of any known format, plain or gzipped.

    `label_hashes` resolves the labels that probabilistic-model saves as hashes; see `pcdist.label_hashes`.
    """
    return read_circuit(file_bytes(path, limits), label_hashes=label_hashes, limits=limits)


def read_circuit(
    data: bytes, *, label_hashes: LabelHashes | None = None, limits: Limits = DEFAULT_LIMITS
) -> Circuit:
    """Like `load`, for a file's bytes."""
    known_hashes = checked_hashes(label_hashes)
    content = decompressed(data, limits)
    if not content or content.isspace():
        raise InvalidFile("The file is empty.")
    kind = recognise(content)
    if kind is None:
        start = content[:30].decode(errors="replace")
        raise InvalidFile(
            f"The file starts with {start!r}, which is no known format of circuits. Known are {_KNOWN}. "
            "JSON starts with `{` and has no comments. If it is a table, learn a circuit from it or use `compare`."
        )
    if kind in _REFUSALS:
        raise InvalidFile(_REFUSALS[kind])
    with _collector_paused():
        if kind in _TEXT_READERS:
            return _TEXT_READERS[kind](decoded(content), limits)
        # A large file is held in as few copies as possible.
        content = without_real_lines(decoded(content).encode())
        document = parse_json(content, limits)
        del content
        return _read_json(document, known_hashes, limits)


def _read_json(document: object, known_hashes: dict[str, int], limits: Limits) -> Circuit:
    if isinstance(document, dict):
        if is_pm(document):
            return read_pm(document, known_hashes, limits)
        if "variables" in document and "leaves" in document:
            return read_pyjpt(document, limits)
        if "format" in document or "nodes" in document:
            return read_native(document, limits)
    raise InvalidFile(f"The file is JSON, but holds no circuit in a known format. Known are {_KNOWN}.")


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
