"""What the patterns of the option `topics` pick."""

import re
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase

from pcdist.errors import InvalidTable
from pcdist.table.table import Table, listed

_UNMATCHED = re.compile(r"In `topics`, '(.*?)' matches no topic\. ")


def picks(patterns: Sequence[str], name: str) -> bool:
    """Of a topic or a column. A pattern also picks what lies below it, and no pattern at all picks everything."""
    widened = (each.strip("/") + below for each in patterns for below in ("", "[/.[]*"))
    return not patterns or any(fnmatchcase(name.lstrip("/"), each) for each in widened)


def unpicked_columns(patterns: Sequence[str], table: Table) -> list[str]:
    """Those that it would lack, had its recording been read with these patterns. A topic's begin with a slash."""
    return [name for name in table.variable_index if name.startswith("/") and not picks(patterns, name)]


def unmatched_warnings(patterns: Sequence[str], topics: Collection[str]) -> list[str]:
    """One recording cannot tell a mistyped pattern from a sensor that was silent."""
    return [
        f"In `topics`, '{pattern}' matches no topic. The recording has {listed(sorted(topics), 30)}."
        for pattern in patterns
        if not any(picks([pattern], topic) for topic in topics)
    ]


def refuse_unmatched(table: Table, others: Sequence[Table]) -> None:
    """Raises if a pattern that found nothing in this table finds nothing in those that it is set beside either.

    Only its warnings tell, since they stay with a table that is stored or converted. Those of the others may be
    about patterns that have been mended since.
    """
    for warning in table.warnings:
        if found := _UNMATCHED.match(warning):
            names = (name for each in others for name in (*each.variable_index, *each.left_out))
            if not any(picks([found[1]], name) for name in names):
                raise InvalidTable(f"{warning} No other log here has a match either. Mend or remove the pattern.")
