"""What a comparison of many circuits is asked, and what it answers."""

from pydantic import Field

from pcdist.distance.options import TIME_LIMIT, ExactOptions
from pcdist.distance.result import Verdict
from pcdist.runtime.base_models import Conditioned

MAX_CIRCUITS = 200


class MatrixOptions(ExactOptions):
    time_limit: float | None = Field(TIME_LIMIT, gt=0, description="Seconds of computing for each pair, or null.")


class DistanceMatrix(Conditioned):
    """Symmetric matrices, with a row and a column for each circuit. A pair that is not begun has 0 to 2."""

    circuits: list[str] = Field(description="The ids, in the order of the rows.")
    l1: list[list[float]]
    lower: list[list[float]] = Field(description="Each pair's L1 is at least this, with certainty.")
    upper: list[list[float]] = Field(description="And at most this. Where the two are equal, L1 is exact.")
    estimate_lower: list[list[float]] | None = Field(
        None,
        description="If any pair was sampled: its interval at confidence 1 − 1e-9. Others keep their own.",
    )
    estimate_upper: list[list[float]] | None = None
    converged: bool = Field(description="Whether every interval is as narrow as was asked for.")
    verdicts: list[list[Verdict]] | None = Field(
        None,
        description="Where each pair lies against `threshold`: by its estimate, if its bounds leave that open.",
    )
    seconds: float = 0.0
    warnings: list[str] = Field(default_factory=list)
    cached: bool = False
