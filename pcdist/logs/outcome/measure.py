"""How an outcome's values become numbers, and which way is better."""

from typing import Literal, NamedTuple

import numpy as np

from pcdist.circuit.circuit import Floats
from pcdist.circuit.variables import Variable
from pcdist.errors import InvalidQuery
from pcdist.logs.causes.column_changes import deviation
from pcdist.logs.causes.plots import spelt
from pcdist.logs.outcome.result import OutcomeOptions
from pcdist.table.table import listed

SHARE_MARGIN, DEVIATION_MARGIN = 0.05, 0.2
"""The default margins: five points, or a small effect in Cohen's sense."""
_HIGH_WORDS = {
    "true",
    "1",
    "yes",
    "y",
    "ok",
    "success",
    "succeeded",
    "successful",
    "pass",
    "passed",
    "done",
    "good",
}
"""Of two labels, such a one is the high one, as true is."""


class Measure(NamedTuple):
    variable: Variable
    counted: float | None
    """For a share: the value that counts as 1."""
    better: Literal["high", "low"]
    margin: float
    is_modelled: bool = False
    """A side is a circuit, whose bins are a little off in every small range."""

    @property
    def label(self) -> str | None:
        return None if self.counted is None else spelt(self.variable, self.counted)

    @property
    def subject(self) -> str:
        """As in "success fell"."""
        is_plain = self.label in (None, "True", "1")
        return self.variable.name if is_plain else f"{self.variable.name} = {self.label}"

    def of(self, values: Floats) -> Floats:
        return values if self.counted is None else np.where(np.isnan(values), np.nan, values == self.counted)


def measure_of(variable: Variable, before: Floats, after: Floats, options: OutcomeOptions) -> Measure:
    """`before` and `after` are the outcome's values in p and in q."""
    pooled = np.concatenate([before, after])
    values = np.arange(float(len(variable.labels))) if variable.labels else np.unique(pooled[np.isfinite(pooled)])
    words = [spelt(variable, value).casefold() for value in values[: None if variable.labels else 1000]]
    asked, counted = str("high" if options.better is None else options.better).casefold(), None
    # A label that is itself called high or low is meant as that label.
    if options.better is not None and (asked in words or asked not in ("high", "low")):
        counted, asked = _label(variable, values, words, asked), "high"
    elif variable.labels == (False,):
        variable, counted = Variable(variable.name, "symbolic", (False, True)), 1.0
    elif variable.labels:
        counted = _high_label(variable, values, words)
    elif np.isin(values, (0, 1)).all():
        counted = 1.0
    margin = options.margin
    if margin is None:
        known = before[np.isfinite(before)]
        margin = (
            SHARE_MARGIN if counted is not None else DEVIATION_MARGIN * deviation(known) if len(known) else 0.0
        )
    return Measure(variable, counted, "high" if asked == "high" else "low", margin)


def _label(variable: Variable, values: Floats, words: list[str], asked: str) -> float:
    alike = {"true": "1", "1": "true", "false": "0", "0": "false"}
    for word in (asked, alike.get(asked)):
        if word in words:
            return float(values[words.index(word)])
    raise InvalidQuery(
        f"`better` must be high, low, or a value of {variable.name!r}, but is {asked!r}. "
        f"Its values are {listed([variable.decode(value) for value in values[:1000]])}."
    )


def _high_label(variable: Variable, values: Floats, words: list[str]) -> float:
    high = [value for value, word in zip(values.tolist(), words, strict=True) if word in _HIGH_WORDS]
    if len(values) <= 2 and len(high) == 1:
        return high[0]
    raise InvalidQuery(
        f"The outcome {variable.name!r} is no number, and its labels {listed(variable.labels)} do not say "
        "which is the good one. Name that label as `better`."
    )
