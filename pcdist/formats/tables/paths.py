"""Finds the files of a log that is a folder, a pattern or a list of paths. The client uses this too."""

import glob
import os
import re
from pathlib import Path
from typing import Any

from pcdist.circuit.variables import name_order
from pcdist.errors import InvalidTable

_PACKED = r"(?:\.(?:gz|bz2|xz|zst|zip))?$"
_TABLE_NAME = re.compile(rf"(?i)\.(?:csv|tsv|parquet|pq|jsonl|ndjson|xlsx){_PACKED}")
_TEXT_NAME = re.compile(rf"(?i)^(?!readme|licen[cs]e).*\.(?:txt|dat|data|log){_PACKED}")
_HIDDEN = (".", "_", "~$")


def is_many(source: Any) -> bool:
    """A list of text is a column of labels, unless it names files."""
    if isinstance(source, str | os.PathLike):
        path = os.fspath(source)
        return os.path.isdir(path) or ("*" in path and not os.path.exists(path))  # noqa: PTH110, PTH112
    if not isinstance(source, list | tuple) or not all(isinstance(each, str | os.PathLike) for each in source):
        return False
    return any(not isinstance(each, str) or _TABLE_NAME.search(each) for each in source) or (
        bool(source) and all(map(os.path.isfile, source))
    )


def log_files(source: Any) -> list[tuple[str, Path]]:
    """Each file, with its name below the folder that holds all. A list keeps its order."""
    paths = [path for each in (source if isinstance(source, list | tuple) else [source]) for path in _files(each)]
    common = os.path.commonpath([path.absolute().parent for path in paths])
    return [(path.absolute().relative_to(common).as_posix(), path) for path in paths]


def _files(source: str | os.PathLike[str]) -> list[Path]:
    if not is_many(source):
        return [Path(source)]
    if Path(source).is_dir():
        paths = _tables_in(Path(source))
    else:
        paths = [path for path in map(Path, glob.glob(os.fspath(source), recursive=True)) if path.is_file()]  # noqa: PTH207
    if not paths:
        raise InvalidTable(f"{os.fspath(source)} holds no table: no .csv, .tsv, .parquet, .jsonl, .xlsx or .txt.")
    return sorted(paths, key=lambda path: [name_order(part) for part in path.parts])


def _tables_in(folder: Path) -> list[Path]:
    """LeRobot keeps tables of tasks and statistics in `meta`. Beside tables, plain text is somebody's notes."""
    files = []
    for parent, folders, names in os.walk(folder, onerror=_refuse):
        folders[:] = [name for name in folders if name != "meta" and not name.startswith(_HIDDEN)]
        files += [Path(parent, name) for name in names if not name.startswith(_HIDDEN)]
    tables = [path for path in files if _TABLE_NAME.search(path.name)]
    return tables or [path for path in files if _TEXT_NAME.search(path.name)]


def _refuse(error: OSError) -> None:
    raise InvalidTable(f"{error.filename} cannot be read: {error.strerror}.")
