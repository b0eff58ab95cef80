"""A cause of a difference, as users get it."""

from typing import Literal

from pydantic import Field

from pcdist.runtime.base_models import Result


class Axis(Result):
    """Bins, by their `edges` or by their `labels`."""

    title: str
    edges: list[float] | None = Field(None, description="One more than the bins. The outer bins hold all beyond.")
    labels: list[str] | None = None


class CausePlot(Result):
    """The share of each table's rows in each bin. With two axes, the second runs fastest."""

    axes: list[Axis]
    p: list[float]
    q: list[float]


class Rows(Result):
    """A stretch of a log."""

    first: int = Field(description="Counted from 0.")
    last: int
    clock: str | None = Field(None, description="The column that `start` and `end` are values of.")
    start: float | None = None
    end: float | None = None


class Cause(Result):
    variables: list[str] = Field(description="The culprit first, and then those that go with it.")
    text: str = Field(description="How q differs from p, in the column's units.")
    p_value: float = Field(description="Corrected for all that was searched.")
    plot: CausePlot
    rows: Rows | None = Field(None, description="Where it lies, if it is a burst or a step.")
    side: Literal["p", "q"] | None = Field(None, description="The table that `rows` are of.")
