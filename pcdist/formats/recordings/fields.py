"""Says what each field of a topic's messages becomes: a column, a column for each name, summaries, or nothing."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcdist.circuit.circuit import Integers
from pcdist.formats.limits import Limits
from pcdist.formats.recordings.values import (
    NAMES,
    SHORT_ARRAY,
    Arrays,
    Sparse,
    Texts,
    Unread,
    Values,
    positions_within,
)

_LEFT_OUT = {
    r"header": "a stamp and a frame's name",
    r"(.*_)?(time)?stamp(_.*)?|time_utc_usec": "a stamp",
    r"seq|sequence(_?(number|id))?": "a sequence number",
    r"(.*_)?covariances?(_.*)?": "a covariance",
    r"(.*_)?frame_id": "a frame's name",
    r"layout": "an array's layout",
}
_TIME_PARTS = [("sec", "nanosec"), ("sec", "nsec"), ("secs", "nsecs"), ("seconds", "nanos")]
_DURATION = re.compile(r"duration|elapsed|remaining|period|timeout|latency|delay|from_start|lifetime")
_QUATERNION_ARRAY = re.compile(r"q|q_d|quaternion")
"""PX4 and Unitree write these as four numbers, with w first."""
_SCAN_ARRAYS = ("ranges", "intensities")


class Field(NamedTuple):
    name: str
    """Below the values that it was found in, such as `.position[elbow]`."""
    rows: Integers
    """Which of those have it."""
    values: NDArray[Any] | Texts
    """Quaternions are rows of x, y, z and w."""
    needs: frozenset[tuple[str, bool]] = frozenset()
    """It is a column only if each of these arrays turns out to be summarised, or not to be."""

    def take(self, chosen: Integers) -> "Field":
        values = self.values
        taken = Texts(values.codes[chosen], values.labels) if isinstance(values, Texts) else values[chosen]
        return self._replace(rows=self.rows[chosen], values=taken)


class FieldFinder:
    """For one topic. Only its last message shows whether an array is ragged, so until then both forms are made."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.left_out: dict[str, str] = {}
        self.lengths: dict[str, set[int]] = defaultdict(set)

    def is_summarised(self, path: str) -> bool:
        lengths = self.lengths[path]
        return len(lengths) > 1 or max(lengths, default=0) > SHORT_ARRAY

    def is_column(self, needs: frozenset[tuple[str, bool]]) -> bool:
        return all(self.is_summarised(path) == summarised for path, summarised in needs)

    def fields(self, values: Values, path: str = "", names: Arrays | None = None) -> Iterator[Field]:
        """`names` stand beside these values or above them, as a message's joint names do."""
        if isinstance(values, Unread):
            self.left_out[path] = values.reason
        elif isinstance(values, Sparse):
            for field in self.fields(values.values, path):
                yield field._replace(rows=values.rows[field.rows])
        elif isinstance(values, dict):
            yield from self._struct(values, path, names)
        elif isinstance(values, Arrays):
            yield from self._arrays(values, path, names)
        else:
            yield Field("", np.arange(len(values.codes if isinstance(values, Texts) else values)), values)

    def _struct(self, struct: dict[str, Values], path: str, names: Arrays | None) -> Iterator[Field]:
        if len(struct) == 4 and (parts := _numbers(struct, "xyzw")):
            yield from self.fields(np.stack(parts, axis=1), path)
            return
        if len(struct) == 2 and (parts := [part for each in _TIME_PARTS for part in _numbers(struct, each)]):
            is_duration = _DURATION.search(path.rpartition(".")[2])
            yield from self.fields(parts[0] + parts[1] / 1e9 if is_duration else Unread("a stamp"), path)
            return
        listing = next((name for name, values in struct.items() if _lists_names(name, values)), "")
        names = struct[listing] if listing else names  # type: ignore[assignment]
        for name, values in struct.items():
            own = f"{path}.{name}"
            if reason := next((why for pattern, why in _LEFT_OUT.items() if re.fullmatch(pattern, name)), None):
                self.left_out[own] = reason
            elif name != listing and not name.startswith("_padding"):
                if name in _SCAN_ARRAYS and isinstance(values, Arrays):
                    self.lengths[own].add(SHORT_ARRAY + 1)
                # A trajectory may happen to have as many points as joints.
                inner = self.fields(_understood(name, values, struct), own, None if name == "points" else names)
                yield from (field._replace(name=f".{name}{field.name}") for field in inner)

    def _arrays(self, arrays: Arrays, path: str, names: Arrays | None) -> Iterator[Field]:
        lengths, elements = arrays
        rows = np.repeat(np.arange(len(lengths)), 0 if elements is None else lengths)
        if isinstance(elements, dict) and (keyed := _own_keys(elements)):
            yield from self._by_key(list(self.fields(keyed[1], f"{path}[]")), keyed[0], rows, path)
            return
        inner = [] if elements is None else list(self.fields(elements, f"{path}[]"))
        unnamed = np.ones(len(lengths), bool)
        if names and isinstance(names.elements, Texts) and any(names.elements.labels) and elements is not None:
            is_named = lengths == names.lengths
            codes = np.full(len(rows), -1)
            codes[is_named[rows]] = names.elements.codes[np.repeat(is_named, names.lengths)]
            yield from self._by_key(inner, Texts(codes, names.elements.labels), rows, path)
            unnamed = ~is_named & (lengths > 0)
        if not lengths.any():
            self.left_out.setdefault(path, "always empty")
        if unnamed.any():
            self.lengths[path] |= {int(lengths[unnamed].min()), int(lengths[unnamed].max())}
            if not self.is_summarised(path):
                positions = np.where(unnamed[rows], positions_within(lengths), -1) if inner else rows
                numbered = self._by_key(
                    inner, Texts(positions, [str(at) for at in range(SHORT_ARRAY)]), rows, path
                )
                yield from (field._replace(needs=field.needs | {(path, False)}) for field in numbered)
            for field in _summaries(inner, lengths, rows):
                yield field._replace(needs=field.needs | {(path, True)}).take(np.flatnonzero(unnamed))

    def _by_key(self, inner: list[Field], keys: Texts, rows: Integers, path: str) -> Iterator[Field]:
        """`keys` and `rows` have an entry for each element. One whose code is -1 is passed over."""
        self.limits.check("max_variables", len(keys.labels) * len(inner), "columns")
        for field in inner:
            codes = (keys.codes[field.rows] + 1).astype(np.min_scalar_type(len(keys.labels)))
            groups = np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1])[1:]
            for label, group in zip(keys.labels, groups, strict=False):
                if len(group):
                    part = field.take(group)
                    owners = rows[part.rows]
                    if (owners[1:] == owners[:-1]).any():
                        self.left_out[f"{path}[{label}], twice in a message"] = "only the last counts"
                    yield part._replace(name=f"[{label}]{field.name}", rows=owners)


def _numbers(struct: dict[str, Values], names: Sequence[str]) -> list[NDArray[Any]]:
    """All these fields, or none."""
    found = [values for name in names if isinstance(values := struct.get(name), np.ndarray) and values.ndim == 1]
    return found if len(found) == len(names) else []


def _lists_names(name: str, values: Values) -> bool:
    return bool(NAMES.fullmatch(name)) and isinstance(values, Arrays) and isinstance(values.elements, Texts)


def _understood(name: str, values: Values, struct: dict[str, Values]) -> Values:
    """A quaternion that is written as an array, and a scan with NaN for each reading out of its range."""
    if not isinstance(values, Arrays) or not isinstance(values.elements, np.ndarray):
        return values
    lengths, numbers = values.lengths, values.elements
    if _QUATERNION_ARRAY.fullmatch(name) and (lengths == 4).all() and numbers.dtype.kind == "f":
        if name == "q" and "timestamp" not in struct:  # Elsewhere than in PX4, q holds the angles of joints.
            return values
        return np.roll(numbers.reshape(-1, 4), -1, axis=1)
    if name == "ranges" and (bounds := _numbers(struct, ("range_min", "range_max"))):
        least, most = (np.repeat(bound, lengths) for bound in bounds)
        is_valid = ((numbers >= least) & (numbers <= most) & (numbers > 0)) | (most <= least)
        return Arrays(lengths, np.where(is_valid, numbers, np.nan))
    return values


def _own_keys(elements: dict[str, Values]) -> tuple[Texts, dict[str, Values]] | None:
    """The names that transforms, diagnostics and their like carry with them, and their other fields."""
    header = elements.get("header")
    parent = header.get("frame_id") if isinstance(header, dict) else elements.get("parent_frame_id")
    if isinstance(child := elements.get("child_frame_id"), Texts) and isinstance(parent, Texts):
        pairs, codes = np.unique(parent.codes * len(child.labels) + child.codes, return_inverse=True)
        frames = (divmod(pair, len(child.labels)) for pair in pairs.tolist())
        labels = [f"{parent.labels[one].lstrip('/')}->{child.labels[other].lstrip('/')}" for one, other in frames]
        return Texts(codes, labels), elements
    for key in ("name", "key"):
        if isinstance(keys := elements.get(key), Texts):
            return keys, {name: values for name, values in elements.items() if name != key}
    return None


def _summaries(inner: list[Field], lengths: Integers, rows: Integers) -> Iterator[Field]:
    """Of an array of numbers, several. Of an array of structs, the mean of each number."""
    messages = np.arange(len(lengths))
    yield Field(".length", messages, lengths)
    for field in inner:
        if isinstance(field.values, Texts) or field.values.ndim > 1 or "[" in field.name:
            continue
        is_valid = np.isfinite(field.values)
        owners, numbers = rows[field.rows][is_valid], field.values[is_valid].astype(float)
        counts = np.bincount(owners, minlength=len(lengths))
        mean = np.bincount(owners, numbers, len(lengths)) / counts
        yield Field(f"{field.name}.mean", messages, mean, field.needs)
        if not field.name:
            for name, extreme in (("min", np.minimum), ("max", np.maximum)):
                found = np.full(len(lengths), np.nan)
                found[counts > 0] = extreme.reduceat(numbers, (counts.cumsum() - counts)[counts > 0])
                yield Field(f".{name}", messages, found)
            yield Field(".invalid_share", messages, 1 - counts / lengths)
