"""What a caller can ask of a comparison."""

from typing import Annotated, Any

from pydantic import Field

from pcdist.runtime.base_models import Options

TIME_LIMIT = 600


class ScopeOptions(Options):
    """Narrows a comparison to some variables, or to where an event holds."""

    variables: list[str] | None = Field(None, min_length=1, description="Compare these variables' marginals.")
    given: Any = Field(None, description="An event on which both circuits are conditioned.")
    rename: dict[str, Annotated[str, Field(min_length=1)]] | None = Field(
        None, description="Maps q's names of variables to p's, which the other options and the answer use."
    )


class ComparisonOptions(ScopeOptions):
    threshold: float | None = Field(
        None, ge=0, le=2, description="The largest L1 that you accept. Work stops at a verdict."
    )


class ExactOptions(ComparisonOptions):
    tolerance: float = Field(
        1e-6, ge=0, description="The widest `upper − lower` wanted. 0 demands an exact answer."
    )
    time_limit: float | None = Field(TIME_LIMIT, gt=0, description="Seconds of computing, or null for no limit.")
    estimate_tolerance: float = Field(
        0.002,
        gt=0,
        description="Where `tolerance` is out of reach in the time limit, sample until `estimate` is this narrow.",
    )
