"""Tells the tables that might pass for something else. It needs no polars, which two circuits do without."""

import re

from pcdist.formats.recognition import head_of

LONGEST_LINE = 1 << 22


def is_parquet(content: bytes) -> bool:
    """A CSV file may well begin with a column called PAR1, but it holds no NUL."""
    return content.startswith(b"PAR1") and b"\0" in content[:4096]


def is_workbook(content: bytes) -> bool:
    """A zip archive ends with the names of its parts."""
    return content.startswith(b"PK\x03\x04") and b"xl/workbook.xml" in content[-(1 << 20) :]


def is_json_lines(content: bytes) -> bool:
    """An object that ends with its line, and another below it."""
    head = head_of(content, LONGEST_LINE)
    return bool(re.match(r"(?:\s*+(?:#|//)[^\n]*+)*+\s*+\{[^\n]++(?<=[} \t])\n\s*+\{", head))


def is_json_records(content: bytes) -> bool:
    """An array of objects, as pandas and polars write one."""
    return bool(re.match(r'\s*+\[\s*+\{\s*+"', head_of(content)))
