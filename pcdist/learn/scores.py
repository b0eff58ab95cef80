"""What learning and scoring a circuit answers."""

from pydantic import Field

from pcdist.runtime.base_models import ExtendedFloat, Result


class Scores(Result):
    """Mean log-likelihoods, in nats per row. One row outside the circuit's support makes a mean −∞."""

    train: ExtendedFloat
    validation: ExtendedFloat | None = None
    test: ExtendedFloat | None = None


class Learned(Result):
    circuit: str = Field(description="The id of the circuit.")
    log_likelihood: Scores
    warnings: list[str] = Field(default_factory=list)
