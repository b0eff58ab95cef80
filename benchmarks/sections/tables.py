"""Reading tables: very wide ones, and long columns of labels."""

import numpy as np
import polars as pl

import pcdist
from benchmarks.page import Figures, Part, duration, paragraph, target
from benchmarks.timing import timed

TITLE = "Reading tables"
NEEDS_SHARED = False

ROWS = 40
KINDS = ("numbers", "decimal commas", "labels")


def csv_file(kind: str, rows: int, columns: int) -> bytes:
    values = np.random.default_rng(0).normal(size=(rows, columns)).round(4)
    cells = np.where(values > 0, "top", "left side") if kind == "labels" else values.astype(str)
    lines = [[f"c{number}" for number in range(columns)], *cells.tolist()]
    text = "\n".join(map(";".join, lines))
    return (text.replace(".", ",") if kind == "decimal commas" else text.replace(";", ",")).encode()


def measure(quick: bool) -> Figures:
    columns, rows = (200, 10_000) if quick else (20_000, 1_000_000)
    pcdist.as_table(csv_file("labels", ROWS, 2))
    wide = {kind: _seconds(csv_file(kind, ROWS, columns), ROWS, columns) for kind in KINDS}
    _, peer = timed(pl.read_csv, csv_file("numbers", ROWS, columns))
    long = _seconds(csv_file("labels", rows, 4), rows, 4)
    return {"columns": columns, "rows": rows, "wide": wide, "polars": peer, "long": long}


def _seconds(content: bytes, rows: int, columns: int) -> float:
    table, seconds = timed(pcdist.as_table, content)
    if table.values.shape != (rows, columns) or np.isnan(table.values).any():
        raise AssertionError(f"Read as {table}.")
    return seconds


def render(figures: Figures) -> Part:
    wide = figures["wide"]
    times = ", ".join(f"{duration(seconds)} with {kind}" for kind, seconds in wide.items())
    text = f"""A CSV file of {figures["columns"]:,} columns by {ROWS} rows takes {times}; polars, which
        checks nothing, reads the numbers in {duration(figures["polars"])}. Four columns of
        {figures["rows"]:,} labels take {duration(figures["long"])}."""
    each = max(wide.values()) / figures["columns"]
    aim = "under 0.2 ms a column"
    return Part([paragraph(text)], [target("Reading a wide table", aim, duration(each), each < 2e-4)])
