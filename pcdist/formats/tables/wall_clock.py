"""Reads a column of times for saying when something happened. Nothing is ever compared by it."""

import polars as pl

from pcdist.circuit.circuit import Floats

_DATE = r"^(?:(?<y>\d{4})[-/](?<m>\d\d?)[-/](?<d>\d\d?)|(?<D>\d\d?)\.(?<M>\d\d?)\.(?<Y>\d{4}))"
_TIME = r"(?i)(?:^|[ T_])(?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d(?:[.,]\d+)?))?\s*(?<half>[ap]m)?"
_DAY = 86_400


def wall_clock(series: pl.Series) -> Floats | None:
    """Seconds since 1970 in the column's own time zone, or None if it has no time of day."""
    if series.dtype == pl.String:
        seconds = _written(series)
    elif series.dtype == pl.Time:
        seconds = series.to_physical() / 1e9
    elif series.dtype == pl.Datetime:
        seconds = series.dt.replace_time_zone(None).dt.epoch("us") / 1e6
    else:
        return None
    return seconds.to_numpy() if (seconds % _DAY != 0).any() else None


def _written(text: pl.Series) -> pl.Series:
    """A date such as 01/02/2024 has two readings, so only its time of day counts."""
    parts = pl.concat([text.str.extract_groups(each).struct.unnest() for each in (_DATE, _TIME)], how="horizontal")
    date = pl.concat_str(pl.coalesce("y", "Y"), pl.coalesce("m", "M"), pl.coalesce("d", "D"), separator="-")
    midnight = date.str.to_date("%Y-%m-%d", strict=False).dt.epoch("s").fill_null(0)
    hour, minute, second = (
        pl.col(name).str.replace(",", ".").cast(pl.Float64, strict=False) for name in ("hour", "minute", "second")
    )
    hour = pl.coalesce(hour % 12 + 12 * (pl.col("half").str.to_lowercase() == "pm"), hour)
    return parts.select(midnight + 3600 * hour + 60 * minute + second.fill_null(0)).to_series()
