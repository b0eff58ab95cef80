"""The cells of recordings."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from pcdist.errors import InvalidTable
from pcdist.formats.limits import Limits
from pcdist.formats.recordings.columns import RecordedColumns
from pcdist.formats.recordings.reading import recorded_columns, recorded_runs
from pcdist.formats.recordings.recording import Choices
from pcdist.formats.tables.cells import Cells, Typing
from pcdist.formats.tables.options import TableOptions


def recording_cells(file: bytes | Path, options: TableOptions, limits: Limits) -> Cells:
    return _cells(recorded_columns(file, _choices(file, options), limits))


def each_recording_cells(
    files: Sequence[tuple[str, bytes | Path]], options: TableOptions, limits: Limits
) -> Iterator[tuple[str, Cells]]:
    for name, found in recorded_runs(files, _choices(files[0][1], options), limits):
        yield name, _cells(found)


def _choices(file: bytes | Path, options: TableOptions) -> Choices:
    """Whoever uploads bytes must not make a service read its own folders."""
    if options.definitions and isinstance(file, bytes):
        raise InvalidTable(
            "`definitions` works only for a recording that is read from its path, and not for an upload. Make the "
            "table with `pcdist convert`, and send that."
        )
    return Choices(options.topics, options.rate, options.definitions)


def _cells(found: RecordedColumns) -> Cells:
    typing = Typing(kinds=found.kinds, left_out=found.left_out, warnings=found.warnings)
    return Cells(list(found.columns), list(found.columns.values()), typing=typing, topics=found.topics)
