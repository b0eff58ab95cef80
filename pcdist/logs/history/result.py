"""What a check of a run against healthy runs is asked, and what it answers."""

from typing import Annotated, Literal

from pydantic import Field

from pcdist.formats.tables.options import TableOptions
from pcdist.logs.causes.cause import Rows
from pcdist.runtime.base_models import Options, Result

FEWEST_RUNS = 4
"""Each healthy run is scored against the others, and fewer than three have no spread to speak of."""
MOST_RUNS = 400
DEFAULT_SIGNIFICANCE = 0.02

RunVerdict = Literal["usual", "unusual", "undecided"]


class CheckOptions(Options):
    significance: float = Field(
        DEFAULT_SIGNIFICANCE, gt=0, lt=1, description="The share of healthy runs that may be called unusual."
    )
    variables: list[str] | None = Field(None, min_length=1, description="Look at these columns alone.")
    group: str | None = Field(
        None, description="The column that tells episodes apart. By default it is found, or each file is one."
    )
    rename: dict[str, Annotated[str, Field(min_length=1)]] | None = Field(
        None, description="Maps the run's names of columns to the healthy runs', which the answer uses."
    )


class CheckArguments(TableOptions, CheckOptions):
    """With the options for reading the runs."""


class Trace(Result):
    """One run in a plot: a line, or a single point."""

    name: str
    x: list[float]
    y: list[float | None]


class RunPlot(Result):
    x_title: str
    y_title: str
    healthy: list[Trace]
    run: Trace
    marked: tuple[float, float] | None = Field(None, description="The stretch of x that the cause speaks of.")


class RunCause(Result):
    variables: list[str] = Field(description="The culprit first, and then those that go with it.")
    text: str = Field(description="How the run differs, with the usual range, in the column's units.")
    plot: RunPlot
    rows: Rows | None = Field(None, description="Where in the run it lies, if it is a stretch or a step.")


class HealthyRun(Result):
    name: str
    p_value: float = Field(description="How rare it is among the other healthy runs.")


class CheckResult(Result):
    verdict: RunVerdict = Field(description="`undecided` with fewer than four healthy runs.")
    p_value: float | None = Field(description="How rare such a run is among healthy ones; null if undecided.")
    guarantee: Literal["extrapolated"] = Field(
        "extrapolated", description="So few runs give a small `p_value` only through a model of their spread."
    )
    significance: float
    rank: int | None = Field(description="The run's place among the healthy ones, 1 for the strangest.")
    runs: int = Field(description="How many healthy runs there are. `rank / (runs + 1)` needs no model.")
    baseline: list[HealthyRun] = Field(default_factory=list, description="In their order; empty if undecided.")
    causes: list[RunCause] = Field(default_factory=list, description="The strongest first.")
    left_out: dict[str, str] = Field(default_factory=dict, description="Columns not looked at, with the reason.")
    warnings: list[str] = Field(default_factory=list)
    seconds: float = 0.0
