"""Sets of values on one axis, and boxes that are products of them."""

import math
from collections.abc import Iterable
from typing import NamedTuple

Edge = tuple[float, int]
"""A place between numbers: just before a value or just after it. So no set operation has a case for open ends."""

BEFORE, AFTER = 0, 1
START, END = (-math.inf, AFTER), (math.inf, BEFORE)


class Span(NamedTuple):
    start: Edge
    end: Edge


ValueSet = tuple[Span, ...]
"""Sorted spans, none of which is empty or touches the next."""

Box = dict[int, ValueSet]
"""For some of a circuit's variables, by index: the values allowed."""

EVERYTHING: ValueSet = (Span(START, END),)


def single(value: float) -> Span:
    return Span((value, BEFORE), (value, AFTER))


def pinned_value(values: ValueSet) -> float | None:
    """The value of a set that has just one."""
    return values[0].start[0] if len(values) == 1 and values[0].start[0] == values[0].end[0] else None


def union(spans: Iterable[Span]) -> ValueSet:
    merged: list[Span] = []
    for span in sorted(span for span in spans if span.start < span.end):
        if merged and span.start <= merged[-1].end:
            merged[-1] = Span(merged[-1].start, max(merged[-1].end, span.end))
        else:
            merged.append(span)
    return tuple(merged)


def complement(values: ValueSet) -> ValueSet:
    edges = [START, *(edge for span in values for edge in span), END]
    return union(map(Span, edges[::2], edges[1::2]))


def intersection(left: ValueSet, right: ValueSet) -> ValueSet:
    if len(left) == len(right) == 1:
        span = Span(max(left[0].start, right[0].start), min(left[0].end, right[0].end))
        return (span,) if span.start < span.end else ()
    return complement(union(complement(left) + complement(right)))


def difference(box: Box, other: Box) -> list[Box]:
    """Disjoint boxes that make up what `box` has and `other` lacks."""
    if not all(intersection(box[variable], values) for variable, values in other.items() if variable in box):
        return [box]
    parts, rest = [], dict(box)
    for variable, values in other.items():
        own = rest.get(variable, EVERYTHING)
        if outside := intersection(own, complement(values)):
            parts.append({**rest, variable: outside})
        rest[variable] = intersection(own, values)
    return parts
