"""Reads the HDF5 files of robot learning: a dataset for each signal, with a row for each step of an episode."""

import math
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from pcdist.circuit.variables import name_order
from pcdist.errors import InvalidTable, PcdistError
from pcdist.formats.limits import Limits
from pcdist.formats.recordings.columns import RecordedColumns
from pcdist.formats.recordings.fields import FieldFinder
from pcdist.formats.recordings.recording import Choices
from pcdist.formats.recordings.unpacking import check_chunk, damaged
from pcdist.formats.recordings.values import LONGEST_LABEL, Arrays, texts
from pcdist.table.table import NO_VALUES, TopicSummary, listed
from pcdist.table.topics import picks, unmatched_warnings

_EPISODE = re.compile(r"((?:data/)?(?:demo|episode|ep|traj|trajectory)_?\d+)/(.+)")
_WIDEST = 128
"""So many numbers in a step may each be a column. The points of one hand are 72."""
_BUILT_IN_FILTERS = {1, 2, 3, 4, 5, 6, h5py.h5z.FILTER_LZF}
_HARMLESS_CHUNK = 1 << 16
"""Deflate packs at most a thousand to one."""


def hdf5_columns(path: Path, choices: Choices, limits: Limits) -> RecordedColumns:
    try:
        with h5py.File(path, "r", locking=False) as file:
            return _columns(file, choices, limits)
    except (PcdistError, MemoryError):
        raise
    except Exception as error:  # Damage shows as any error of h5py.
        if "truncated file" in str(error):
            raise InvalidTable(
                "The HDF5 file is cut off, and cannot be read without its end. Copy it again."
            ) from None
        raise damaged(f"HDF5 says, {str(error)[:100]!r}") from None


def _columns(file: h5py.File, choices: Choices, limits: Limits) -> RecordedColumns:
    found = RecordedColumns()
    episodes = _episodes(_datasets(file, limits), found)
    names = sorted({name for datasets in episodes.values() for name in datasets})
    steps = {episode: _steps(datasets) for episode, datasets in episodes.items()}
    chosen: dict[str, dict[str, h5py.Dataset]] = defaultdict(dict)
    for episode, datasets in episodes.items():
        for name, dataset in datasets.items():
            if picks(choices.topics, name) and (reason := _unfit(name, dataset, steps[episode])):
                found.left_out[name] = reason
            elif picks(choices.topics, name):
                chosen[name][episode] = dataset
    if not chosen:
        picked = " that `topics` picks" if choices.topics else ""
        raise InvalidTable(
            f"The HDF5 file has no dataset{picked} with numbers for each step. It has {listed(names)}."
        )
    found.warnings += unmatched_warnings(choices.topics, names)
    width = sum(max(math.prod(each.shape[1:]) for each in own.values()) for own in chosen.values())
    limits.check("max_rows", rows := sum(steps.values()), "rows")
    limits.check("max_bytes", 8 * rows * width, "bytes at 8 for each number")
    if "" not in episodes:
        _add_episodes(found, file, steps)
    for name, datasets in chosen.items():
        found.left_out.pop(name, None)
        if len({(each.shape[1:], each.dtype.kind == "S") for each in datasets.values()}) > 1:
            found.left_out[name] = "of different shapes in different episodes"
            continue
        missing = np.repeat([episode not in datasets for episode in steps], list(steps.values()))
        values = np.concatenate([_read(each) for each in datasets.values()])
        found.topics.append(TopicSummary(name, f"{values.dtype}{list(values.shape[1:]) or ''}", len(values), 0.0))
        for own, column, labels in _elements(name, values, limits):
            found.add(own, column[np.cumsum(~missing) - 1], missing, labels)
            limits.check("max_variables", len(found.columns), "columns")
    return found


def _datasets(file: h5py.File, limits: Limits) -> dict[str, h5py.Dataset]:
    """Links are looked at and never followed. A soft one names what the file has under another name too."""
    links: dict[str, int] = {}
    file.id.links.visit(lambda name, link: links.update({name.decode(errors="replace"): link.type}), info=True)
    limits.check("max_nodes", len(links), "groups and datasets")
    for name, kind in links.items():
        if kind not in (h5py.h5l.TYPE_HARD, h5py.h5l.TYPE_SOFT):
            raise _leads_outside(name, "is an external link to another file")
    objects = ((name, file[name]) for name, kind in links.items() if kind == h5py.h5l.TYPE_HARD)
    datasets = {name: each for name, each in objects if isinstance(each, h5py.Dataset)}
    for name, dataset in datasets.items():
        if dataset.is_virtual:
            raise _leads_outside(name, "is a virtual dataset, made of other files")
        if dataset.external:
            raise _leads_outside(name, "has external storage in another file")
    return datasets


def _leads_outside(name: str, how: str) -> InvalidTable:
    return InvalidTable(f"In this HDF5 file, {name[:100]!r} {how}, which is never opened. Save all in one file.")


def _episodes(datasets: dict[str, h5py.Dataset], found: RecordedColumns) -> dict[str, dict[str, h5py.Dataset]]:
    """A file without groups such as data/demo_3 is one episode, whose name is empty."""
    episodes: dict[str, dict[str, h5py.Dataset]] = defaultdict(dict)
    for name, dataset in datasets.items():
        episode, own = match.groups() if (match := _EPISODE.fullmatch(name)) else ("", name)
        episodes[episode][own] = dataset
    if len(episodes) > 1:
        found.left_out |= dict.fromkeys(episodes.pop("", ()), "belongs to no episode")
    return dict(sorted(episodes.items(), key=lambda each: name_order(each[0])))


def _steps(datasets: dict[str, h5py.Dataset]) -> int:
    """As many as there are actions, or else the commonest length. What is stored once does not count."""
    lengths = {name: each.shape[0] for name, each in datasets.items() if each.shape}
    counts = Counter(lengths.values())
    commonest = max(counts, key=lambda length: (length > 1, counts[length], length), default=0)
    return lengths.get("actions", lengths.get("action", commonest))


def _unfit(name: str, dataset: h5py.Dataset, steps: int) -> str | None:
    """Why it gives no columns."""
    if not dataset.size:
        return NO_VALUES
    if not dataset.shape or dataset.shape[0] != steps:
        return "not one value for each step"
    if name.startswith("next_obs/"):
        return "repeats the next step"
    if dataset.dtype.kind not in "fiubS":
        return "neither numbers nor text of a fixed length"
    is_wide = math.prod(dataset.shape[1:]) > _WIDEST
    if is_wide and (dataset.ndim > 2 or dataset.dtype.itemsize == 1):
        return "pictures or point clouds"
    if dataset.dtype.kind == "S" and (dataset.ndim > 1 or dataset.dtype.itemsize > LONGEST_LABEL):
        return "long text"
    return None


def _read(dataset: h5py.Dataset) -> NDArray[Any]:
    """HDF5 would search for a plugin for any filter that it lacks, and inflate a chunk to any size."""
    plan = dataset.id.get_create_plist()
    filters = [plan.get_filter(at)[0] for at in range(plan.get_nfilters())]
    if set(filters) - _BUILT_IN_FILTERS or len(set(filters)) < len(filters):
        raise InvalidTable(
            f"In this HDF5 file, {dataset.name[:100]!r} needs a plugin or is packed twice. "
            "No plugin is ever loaded: save it with gzip, lzf or no compression."
        )
    if dataset.chunks:
        check_chunk(size := math.prod(dataset.chunks) * dataset.dtype.itemsize)
    if h5py.h5z.FILTER_DEFLATE in filters:
        chunks: list[Any] = []
        dataset.id.chunk_iter(chunks.append)
        for chunk in chunks:
            if chunk.size > _HARMLESS_CHUNK and not chunk.filter_mask:
                check_chunk(chunk.size)
                packed = dataset.id.read_direct_chunk(chunk.chunk_offset)[1]
                if len(zlib.decompressobj().decompress(packed, size + 1025)) > size + 1024:
                    raise damaged(f"a chunk of {dataset.name[:100]!r} unpacks to more than its size")
    are_quaternions = "quat" in dataset.name and dataset.shape[1:] == (4,) and dataset.dtype.kind == "f"
    return _without_sign_flips(dataset[()]) if are_quaternions else dataset[()]


def _add_episodes(found: RecordedColumns, file: h5py.File, steps: dict[str, int]) -> None:
    """Isaac Lab notes with each episode whether it succeeded."""
    counts = list(steps.values())
    found.add("episode", np.repeat(np.arange(len(steps)), counts))
    notes = [file[episode].attrs for episode in steps]
    forms = [each.get_id("success") for each in notes if "success" in each]
    if len(forms) == len(notes) and all(form.shape == () and form.dtype.kind in "biu" for form in forms):
        found.add("success", np.repeat([bool(each["success"]) for each in notes], counts))


def _elements(name: str, values: NDArray[Any], limits: Limits) -> Iterator[tuple[str, NDArray[Any], Any]]:
    """Names, values and any labels."""
    if values.dtype.kind == "S":
        yield name, *texts(values.tolist())
    elif math.prod(values.shape[1:]) > _WIDEST:
        for field in FieldFinder(limits).fields(Arrays(np.full(len(values), values.shape[1]), values.ravel())):
            yield name + field.name, np.asarray(field.values), None
    else:
        for index in np.ndindex(values.shape[1:]):
            yield name + "".join(f"[{at}]" for at in index), values[:, *index], None


def _without_sign_flips(quaternions: NDArray[Any]) -> NDArray[Any]:
    """They cannot become angles, since no file says whether w comes first."""
    flips = (quaternions[1:] * quaternions[:-1]).sum(axis=1) < 0
    return np.where(np.append(False, flips).cumsum()[:, None] % 2, -quaternions, quaternions)
