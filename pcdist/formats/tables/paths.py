"""Finds the files of a log that is a folder, a pattern or a list of paths. The client uses this too."""

import glob
import os
import re
from pathlib import Path
from typing import Any

from pcdist.circuit.variables import name_order
from pcdist.errors import InvalidTable

TASK_LISTS = ("meta/tasks.parquet", "meta/tasks.jsonl")
"""Where LeRobot keeps the names of a dataset's tasks, in its formats 3 and 2."""

_PACKED = r"(?:\.(?:gz|bz2|xz|zst|zip))?$"
_RECORDING = r"(?:mcap|db3)(?:\.zstd)?|bag(?:\.active)?|ulg|hdf5|h5"
_TABLE_NAME = re.compile(rf"(?i)\.(?:csv|tsv|parquet|pq|jsonl|ndjson|xlsx|{_RECORDING}){_PACKED}")
_BAG_PART = re.compile(r"(.*)_(\d+)\.(mcap|db3)(?:\.zstd)?")
_MCAP_END = b"\x89MCAP0\r\n"
_TEXT_NAME = re.compile(rf"(?i)^(?!readme|licen[cs]e).*\.(?:txt|dat|data|log){_PACKED}")
_HIDDEN = (".", "_", "~$")


def is_many(source: Any) -> bool:
    """A list of text is a column of labels, unless it names files. A file of LeRobot needs its list of tasks."""
    if isinstance(source, str | os.PathLike):
        return _is_folder_or_pattern(source) or bool(_task_lists(Path(source)))
    if not isinstance(source, list | tuple) or not all(isinstance(each, str | os.PathLike) for each in source):
        return False
    return any(not isinstance(each, str) or _TABLE_NAME.search(each) for each in source) or (
        bool(source) and all(map(os.path.isfile, source))
    )


def log_files(source: Any) -> list[tuple[str, Path]]:
    """Each file, with its name below the folder that holds all. A list keeps its order."""
    paths = [path for each in (source if isinstance(source, list | tuple) else [source]) for path in _files(each)]
    paths += dict.fromkeys(tasks for path in paths for tasks in _task_lists(path))
    folders = [path.absolute().parent for path in paths]
    if not isinstance(source, list | tuple) and _is_folder_or_pattern(source):
        # A partition such as arm=left must show in the names, even if it is the only one.
        named = (Path(source), *Path(source).parents)
        folders.append(next(each for each in named if each.is_dir()).absolute())
    common = os.path.commonpath(folders)
    return [(path.absolute().relative_to(common).as_posix(), path) for path in paths]


def runs_in(source: Any) -> list[Path]:
    """The runs that a path, a folder, a pattern or a list of these stands for, in natural order.

    In a folder, each table or recording is one run, and so is each subfolder that holds any. A folder that is
    itself a ROS 2 bag or a LeRobot dataset is one run.
    """
    if isinstance(source, list | tuple):
        return [run for each in source for run in runs_in(each)]
    path = Path(source)
    if not _is_folder_or_pattern(source) or _is_lerobot_dataset(path) or _is_bag(path):
        return [path]
    if path.is_dir():
        folders = [each for each in _entries(path) if each.is_dir()]
        files = [each for each in _entries(path) if not each.is_dir()]
        runs = _named(files, _TABLE_NAME) + [each for each in folders if _named(_below(each), _TABLE_NAME)]
        runs = runs or _named(files, _TEXT_NAME) + [each for each in folders if _tables_in(each)]
    else:
        runs = [each for each in _matches(source) if each.is_file() or (each.is_dir() and _tables_in(each))]
    return _in_order(runs, source)


def _is_folder_or_pattern(source: str | os.PathLike[str]) -> bool:
    path = os.fspath(source)
    return os.path.isdir(path) or ("*" in path and not os.path.exists(path))  # noqa: PTH110, PTH112


def _task_lists(file: Path) -> list[Path]:
    """The one that belongs to a LeRobot dataset's data/chunk-000/file-000.parquet, if that is what the file is."""
    if not file.absolute().match("data/chunk-*/*.parquet"):
        return []
    lists = (file.absolute().parents[2] / name for name in TASK_LISTS)
    return [path for path in lists if path.is_file()][:1]


def _is_lerobot_dataset(folder: Path) -> bool:
    return (folder / "meta" / "info.json").is_file() and (folder / "data").is_dir()


def _is_bag(folder: Path) -> bool:
    """A recorder that loses power writes no metadata.yaml, and leaves the last of its numbered files open."""
    if not folder.is_dir():
        return False
    entries = _entries(folder)
    if (folder / "metadata.yaml").is_file():
        return any({".mcap", ".db3"} & set(each.suffixes) for each in entries)
    parts = [_BAG_PART.fullmatch(each.name) for each in _named(entries, _TABLE_NAME)]
    numbered = {int(part[2]): part for part in parts if part}
    if not parts or list(range(len(parts))) != sorted(numbered):
        return False
    last = numbered[len(parts) - 1]
    is_named_so = all(part[1] == last[1] for part in numbered.values()) and last[1] == folder.resolve().name
    return is_named_so and (last[3] == "db3" or not _ends_with(folder / last[0], _MCAP_END))


def _ends_with(path: Path, end: bytes) -> bool:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - len(end)))
        return file.read() == end


def _files(source: str | os.PathLike[str]) -> list[Path]:
    if not _is_folder_or_pattern(source):
        return [Path(source)]
    if Path(source).is_dir():
        return _in_order(_tables_in(Path(source)), source)
    return _in_order([path for path in _matches(source) if path.is_file()], source)


def _matches(pattern: str | os.PathLike[str]) -> list[Path]:
    return [Path(each) for each in glob.glob(os.fspath(pattern), recursive=True)]  # noqa: PTH207


def _in_order(paths: list[Path], source: str | os.PathLike[str]) -> list[Path]:
    if not paths:
        raise InvalidTable(
            f"{os.fspath(source)} holds no table: no .csv, .tsv, .parquet, .jsonl, .xlsx, .txt or recording."
        )
    return sorted(paths, key=lambda path: [name_order(part) for part in path.parts])


def _tables_in(folder: Path) -> list[Path]:
    """Beside tables, plain text is somebody's notes."""
    files = _below(folder)
    return _named(files, _TABLE_NAME) or _named(files, _TEXT_NAME)


def _named(paths: list[Path], pattern: re.Pattern[str]) -> list[Path]:
    return [path for path in paths if pattern.search(path.name)]


def _below(folder: Path) -> list[Path]:
    """What lies beside a LeRobot dataset's `data`, or in a bag's folder, was made from them."""
    if _is_lerobot_dataset(folder):
        return _below(folder / "data")
    entries = _entries(folder)
    if _is_bag(folder):
        return [each for each in entries if {".mcap", ".db3"} & set(each.suffixes)]
    inner = [path for each in entries if each.is_dir() and not each.is_symlink() for path in _below(each)]
    return [each for each in entries if not each.is_dir()] + inner


def _entries(folder: Path) -> list[Path]:
    """LeRobot keeps tables of tasks and statistics in `meta`. ROS unpacks or mends a bag beside its original."""
    try:
        names = {each.name for each in folder.iterdir()}
    except OSError as error:
        raise InvalidTable(f"{error.filename} cannot be read: {error.strerror}.") from None
    originals = {f"{name}.zstd" for name in names} | {name.removesuffix(".bag") + ".orig.bag" for name in names}
    return [folder / name for name in names - originals if name != "meta" and not name.startswith(_HIDDEN)]
