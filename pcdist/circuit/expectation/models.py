"""What an expected prediction answers."""

from pydantic import Field

from pcdist.model import Result


class ExpectedPredictions(Result):
    predictions: list[list[float] | None] = Field(
        description="For each row, the expected score of each output. Null for a row that has probability 0."
    )
    warnings: list[str] = Field(default_factory=list)
