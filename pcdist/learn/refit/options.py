"""What refitting takes, and what it answers."""

from pydantic import Field

from pcdist.runtime.base_models import Options, Result


class RefitOptions(Options):
    pseudocount: float | None = Field(
        None,
        ge=1e-9,
        le=1e9,
        description="The rows that the old parameters are worth, at each sum and leaf. By default 1, and in a "
        "large deterministic circuit up to a third of a node's rows, unless its variable has clearly moved.",
    )
    max_iterations: int = Field(100, ge=1, le=10_000, description="Of EM. A deterministic circuit needs one.")


class Refitted(Result):
    circuit: str = Field(description="The id of the new circuit.")
    rows: int
    unexplained_rows: int = Field(description="Those that the old structure gives probability 0.")
    log_likelihoods: list[float] = Field(
        description="The mean of the other rows, in nats: under the old parameters, and after each iteration."
    )
    warnings: list[str] = Field(default_factory=list)
