"""An event in words, so that whoever wrote `[0.2, 0.4]` for a range sees that it was read as two values."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pcdist.queries.events import EventLike, event_maps
from pcdist.queries.values import plain

MOST_LISTED = 10
_BOUNDS = {"min": "at least", "above": "above", "max": "at most", "below": "below"}


def event_text(event: EventLike) -> str | None:
    """Such as "x is from 0.2 to 0.4 and grasp is 'top' or 'left'", for an event that has been checked."""
    if event is None:
        return None
    boxes = [[_condition(*pair) for pair in box.items()] for box in event_maps(event)]
    return _joined([_joined(conditions, " and ") or "anything" for conditions in boxes], "; or ")


def _condition(name: str, allowed: Any) -> str:
    if isinstance(allowed, set | frozenset):
        allowed = sorted(allowed, key=str)
    choices = [*map(plain, allowed if isinstance(allowed, list | tuple | np.ndarray) else [allowed])]
    text = f"{name} is {_joined([*map(_choice, choices)], ' or ') or 'nothing'}"
    if len(choices) == 2 and all(type(choice) in (int, float) for choice in choices):
        return f"{text} (two single values, not a range)"
    return text


def _choice(choice: Any) -> str:
    if not isinstance(choice, Mapping):
        return str(choice).lower() if isinstance(choice, bool) else repr(choice)
    ends = {key: plain(choice[key]) for key in _BOUNDS if choice.get(key) is not None}
    if ends.keys() == {"min", "max"}:
        return f"from {ends['min']} to {ends['max']}"
    return " but ".join(f"{_BOUNDS[key]} {end}" for key, end in ends.items()) or "anything"


def _joined(parts: Sequence[str], word: str) -> str:
    more = [f"{len(parts) - MOST_LISTED:,} more"] if len(parts) > MOST_LISTED else []
    return word.join([*parts[:MOST_LISTED], *more])
