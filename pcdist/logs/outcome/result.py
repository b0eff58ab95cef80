"""What is asked about an outcome, and what is answered."""

from typing import Literal, Self

from pydantic import Field, model_validator

from pcdist.runtime.base_models import Options, Result

Direction = Literal["better", "worse", "unclear"]


class OutcomeOptions(Options):
    outcome: str | None = Field(
        None, description="Ask whether this variable is better or worse, given the others. `margin` then decides."
    )
    better: str | bool | int | None = Field(
        None, description="For `outcome`: high, low, or the label that is good. By default high."
    )
    margin: float | None = Field(
        None,
        ge=0,
        description="How much worse the `outcome` may be, in its units. By default 0.05 for a share, and else a "
        "fifth of its standard deviation.",
    )

    @model_validator(mode="after")
    def _has_outcome(self) -> Self:
        if self.outcome is None and (self.better is not None or self.margin is not None):
            raise ValueError("`better` and `margin` are for an `outcome`; name one")
        return self


class Outcome(Result):
    """The mean change of an outcome from p to q, under the conditions of q."""

    variable: str
    label: str | None = Field(description="If the outcome is a share, from 0 to 1: the label that it counts.")
    better: Literal["high", "low"]
    before: float | None = Field(description="The mean in p, under q's conditions. Null if p saw none of them.")
    after: float | None = Field(description="The mean in q.")
    change: float | None
    lower: float | None = Field(description="At `confidence`. Null if there are too few units for an interval.")
    upper: float | None
    guarantee: Literal["asymptotic"] = "asymptotic"
    direction: Direction
    margin: float
    uncovered: float = Field(description="The share of q whose conditions p never saw. It is left out.")
    conditions: list[str] = Field(description="The variables that are held alike.")
