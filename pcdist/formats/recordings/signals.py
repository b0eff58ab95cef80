"""Joins the batches of a topic into one signal for each column."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pcdist.circuit.circuit import Integers
from pcdist.circuit.variables import name_order
from pcdist.formats.recordings.angles import euler_angles
from pcdist.formats.recordings.recording import Piece, Topic
from pcdist.formats.recordings.values import LONGEST_LABEL, Texts
from pcdist.table.table import NO_VALUES

_MOST_LABELS = 50
"""Text with more forms than this is a log message or an id, and no state."""


class Signal(NamedTuple):
    name: str
    times: Integers
    """In order."""
    values: NDArray[Any]
    labels: list[str] | None = None


def signals(name: str, parts: Sequence[Topic], left_out: dict[str, str]) -> Iterator[Signal]:
    """`parts` are the topic in each file of the recording. What gives no signal is noted in `left_out`."""
    finder, pieces = parts[0].finder, defaultdict[str, list[Piece]](list)
    for part in parts[1:]:
        finder.left_out |= part.finder.left_out
        for path, lengths in part.finder.lengths.items():
            finder.lengths[path] |= lengths
    for part in parts:
        for (field, needs), own in part.signals.items():
            if finder.is_column(needs):
                pieces[field] += own
    for path, reason in finder.left_out.items():
        if reason != "always empty" or not any(_is_below(field, path) for field in pieces):
            left_out[name + path] = reason
    # Keys come in any order, which must not show in the table.
    for field in sorted(pieces, key=_key_order(list(pieces))):
        signal = _joined(name + field, pieces[field])
        if isinstance(signal, str):
            left_out[name + field] = signal
        elif signal.values.ndim == 1:
            yield signal
        else:
            for angle, values in euler_angles(signal.values).items():
                yield Signal(f"{signal.name}.{angle}", signal.times, values)


def _key_order(fields: list[str]) -> Callable[[str], Any]:
    """Fields stay in the order of their definition."""
    places = {stem: at for at, stem in enumerate(dict.fromkeys(field.partition("[")[0] for field in fields))}
    return lambda field: (places[field.partition("[")[0]], name_order(field.rpartition("]")[0]))


def _is_below(field: str, path: str) -> bool:
    return field.startswith(path.partition("[")[0]) and path.rpartition("]")[2] in field


def _joined(name: str, pieces: list[Piece]) -> Signal | str:
    """Or the reason why they make none."""
    texts = [piece.values for piece in pieces if isinstance(piece.values, Texts)]
    numbers = [piece.values for piece in pieces if not isinstance(piece.values, Texts)]
    if (texts and numbers) or len({each.ndim for each in numbers}) > 1:
        return "of different types in different messages"
    values, labels = _joined_texts(texts) if texts else (np.concatenate(numbers), None)
    if labels and name.endswith("].value") and (readings := _numbers_in(labels)) is not None:
        values, labels = readings[values], None
    if labels and (len(labels) > _MOST_LABELS or max(len(each.encode()) for each in labels) > LONGEST_LABEL):
        return "free text"
    if labels == [""]:
        return NO_VALUES
    times = np.concatenate([piece.times for piece in pieces])
    order = np.argsort(times, kind="stable") if (times[1:] < times[:-1]).any() else slice(None)
    return Signal(name, times[order], values[order], labels)


def _joined_texts(texts: list[Texts]) -> tuple[Integers, list[str]]:
    """With only the labels that occur."""
    index: dict[str, int] = {}
    codes = []
    for each in texts:
        used, own = np.unique(each.codes, return_inverse=True)
        codes.append(np.array([index.setdefault(each.labels[at], len(index)) for at in used.tolist()])[own])
    return np.concatenate(codes), list(index)


def _numbers_in(labels: list[str]) -> NDArray[Any] | None:
    """Diagnostics write their readings as text, some with a unit. None unless most are numbers with one unit."""
    parts = pl.Series(labels, dtype=pl.String).str.extract_groups(r"^\s*([-+]?[0-9.]+(?:[eE][-+]?[0-9]+)?)(\D*)$")
    numbers, units = parts.struct.unnest().get_columns()
    numbers = numbers.cast(pl.Float64, strict=False)
    are_readings = 2 * numbers.count() >= len(labels) and units.drop_nulls().str.strip_chars().n_unique() == 1
    return numbers.to_numpy() if are_readings else None
