"""Small tables, written and looked at as plain values."""

import io
import math

import pcdist


def read(content, **options):
    return pcdist.as_table(content.encode(), **options)


def columns(table):
    """With None for a missing cell."""
    return {
        variable.name: [_plain(variable, value) for value in column]
        for variable, column in zip(table.variables, table.values.T, strict=True)
    }


def parquet(frame, **options):
    file = io.BytesIO()
    frame.write_parquet(file, **options)
    return file.getvalue()


def _plain(variable, value):
    return None if math.isnan(value) else value if math.isinf(value) else variable.decode(value)
