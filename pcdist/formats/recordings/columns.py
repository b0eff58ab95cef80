"""The columns that a recording gives."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pcdist.circuit.variables import LARGEST_INTEGER, Kind
from pcdist.table.table import TopicSummary


@dataclass
class RecordedColumns:
    columns: dict[str, pl.Series] = field(default_factory=dict)
    kinds: dict[str, Kind] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    topics: list[TopicSummary] = field(default_factory=list)
    rate: float | None = None
    """Rows a second. HDF5 does not say."""

    def add(
        self,
        name: str,
        values: NDArray[Any],
        missing: NDArray[np.bool_] | None = None,
        labels: list[str] | None = None,
    ) -> None:
        """With `labels`, the values are their numbers. The type of the values gives the kind."""
        if values.dtype.kind == "f":
            self.kinds[name] = "continuous"
            series = pl.Series(values.astype(float, copy=False) + 0.0)  # That quiets a signalling NaN.
        elif labels is not None or values.dtype == bool:
            self.kinds[name] = "symbolic"
            series = (
                pl.Series(values) if labels is None else pl.Series(labels, dtype=pl.Categorical).gather(values)
            )
        else:
            series = pl.Series(values.astype(float))
            self.kinds[name] = "integer" if (series.abs() < LARGEST_INTEGER).all() else "continuous"
        if missing is not None and missing.any():
            series = pl.select(pl.when(~pl.lit(pl.Series(missing))).then(series)).to_series()
        self.columns[name] = series
