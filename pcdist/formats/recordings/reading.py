"""Reads recordings, whatever their format, and joins the files of a bag that was split."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from pcdist.circuit.circuit import Integers
from pcdist.errors import blaming
from pcdist.formats.contents import GZIP_MAGIC
from pcdist.formats.limits import Limits
from pcdist.formats.recordings.columns import RecordedColumns
from pcdist.formats.recordings.mcap_file import read_mcap
from pcdist.formats.recordings.recognition import HEAD_BYTES, ZSTD_MAGIC, recording_format
from pcdist.formats.recordings.recording import Choices, Recording
from pcdist.formats.recordings.rhythm import SECOND
from pcdist.formats.recordings.ros1_bag import read_bag
from pcdist.formats.recordings.ros2_database import read_database
from pcdist.formats.recordings.ticks import tick_columns
from pcdist.formats.recordings.ulog import read_ulog
from pcdist.formats.recordings.unpacking import Unpacker

_READERS = {"mcap": read_mcap, "bag": read_bag, "db3": read_database, "ulog": read_ulog}
_NUMBERED = re.compile(r".*_\d+\.(?:mcap|db3|bag)(?:\.\w+)?")
_LONGEST_SWITCH = 5 * SECOND
"""From the last message of one file of a bag to the first of the next."""


def recorded_columns(file: bytes | Path, choices: Choices, limits: Limits) -> RecordedColumns:
    found = _read(file, choices, limits)
    return tick_columns([found], choices.rate) if isinstance(found, Recording) else found


def recorded_runs(
    files: Sequence[tuple[str, bytes | Path]], choices: Choices, limits: Limits
) -> Iterator[tuple[str, RecordedColumns]]:
    """One for each file, but numbered files that each go on where the one before ends are one together.

    All get the first one's rate of rows.
    """
    parts: dict[str, Recording] = {}
    rate = choices.rate

    def finished() -> Iterator[tuple[str, RecordedColumns]]:
        nonlocal rate
        if parts:
            with blaming(name := next(iter(parts))):
                columns = tick_columns(list(parts.values()), rate)
            rate = columns.rate
            parts.clear()
            yield name, columns

    for name, file in files:
        with blaming(name):
            found = _read(file, choices, limits)
        if not (isinstance(found, Recording) and _continues(parts, name, found)):
            yield from finished()
        if isinstance(found, Recording):
            parts[name] = found
        else:
            yield name, found
    yield from finished()


def _continues(parts: dict[str, Recording], name: str, recording: Recording) -> bool:
    """A file may repeat a few old messages, such as the static transforms."""
    names = [*parts, name]
    if not all(map(_NUMBERED.fullmatch, names)) or len(set(map(posixpath.dirname, names))) > 1:
        return False
    later = _times(recording)
    earlier = next((times for part in reversed(parts.values()) if len(times := _times(part))), later[:0])
    if not len(earlier) or not len(later):
        return True
    follows = np.quantile(later, 0.1, method="higher") >= np.quantile(earlier, 0.9, method="lower")
    return bool(follows and later.min() <= earlier.max() + _LONGEST_SWITCH)


def _times(recording: Recording) -> Integers:
    return np.concatenate(
        [np.empty(0, np.int64), *(each for topic in recording.topics.values() for each in topic.times)]
    )


# Any bits may stand in a file, so arithmetic on them may overflow.
@np.errstate(all="ignore")
def _read(file: bytes | Path, choices: Choices, limits: Limits) -> Recording | RecordedColumns:
    """HDF5 has rows already."""
    unpacker = Unpacker(len(file) if isinstance(file, bytes) else file.stat().st_size, limits)
    with _on_disk(file) as packed, _unpacked(packed, unpacker) as path:
        if (format := recording_format(_head(packed))) not in _READERS:
            from pcdist.formats.recordings.hdf5 import hdf5_columns  # h5py is slow to import.

            return hdf5_columns(path, choices, limits)
        recording = Recording(choices, limits, unpacker)
        _READERS[format](path, recording)
        recording.flush()
        return recording


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(HEAD_BYTES)


@contextmanager
def _on_disk(file: bytes | Path) -> Iterator[Path]:
    """SQLite and the others need a file that they can move about in."""
    if isinstance(file, Path):
        yield file
        return
    with TemporaryDirectory() as folder:
        Path(folder, "recording").write_bytes(file)
        yield Path(folder, "recording")


@contextmanager
def _unpacked(path: Path, unpacker: Unpacker) -> Iterator[Path]:
    if not (head := _head(path)).startswith((ZSTD_MAGIC, GZIP_MAGIC)):
        yield path
        return
    with TemporaryDirectory() as folder:
        with path.open("rb") as packed, Path(folder, "recording").open("wb") as plain:
            plain.writelines(unpacker.pieces("zstd" if head.startswith(ZSTD_MAGIC) else "gzip", packed))
        yield Path(folder, "recording")
