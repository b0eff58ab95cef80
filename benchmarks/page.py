"""The pieces of the page: numbers in words, tables and targets."""

import textwrap
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

Figures = dict[str, Any]


class Target(NamedTuple):
    subject: str
    wanted: str
    measured: str
    verdict: str


class Part(NamedTuple):
    blocks: list[str]
    targets: list[Target]


def paragraph(text: str) -> str:
    return textwrap.fill(" ".join(text.split()), 120, break_long_words=False, break_on_hyphens=False)


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [headings, ["---"] * len(headings), *rows])


def rounded(number: float, digits: int = 3) -> str:
    return f"{float(f'{number:.{digits}g}'):,.12g}"


def duration(seconds: float) -> str:
    for unit, size, least in (("days", 86400, 2), ("h", 3600, 2), ("min", 60, 2), ("s", 1, 1)):
        if seconds >= least * size:
            return f"{rounded(seconds / size)} {unit}"
    return f"{rounded(seconds * 1000)} ms"


def times(ratio: float) -> str:
    return f"{rounded(ratio)}×"


def megabytes(size: float) -> str:
    return f"{size:,.0f} MB"


def target(subject: str, wanted: str, measured: str, met: bool) -> Target:
    return Target(subject, wanted, measured, "met" if met else "**missed**")


def at_least(subject: str, wanted: float, ratio: float) -> Target:
    return target(subject, times(wanted), times(ratio), ratio >= wanted)


def within_memory(subject: str, most: float, peak: float) -> Target:
    return target(subject, f"under {megabytes(most)}", megabytes(peak), peak < most)
