"""What queries answer, and what shallowing is asked. The client needs these too, so they import no NumPy."""

from pydantic import Field

from pcdist.circuit.variables import Label
from pcdist.runtime.base_models import Conditioned, ExtendedFloat, Options, Result


class Mode(Conditioned):
    """A state that no other is more likely than."""

    state: dict[str, Label]
    log_likelihood: ExtendedFloat = Field(description="Of the state, under the circuit given the evidence.")


class Properties(Result):
    smooth: bool = Field(description="The children of each sum cover the same variables.")
    decomposable: bool = Field(description="The children of each product share no variable.")
    deterministic: bool | None = Field(
        description="No two children of a sum share any mass. Null if that was too hard to decide."
    )
    structured_decomposable: bool = Field(description="All products split their variables along one tree.")


class ExpectedPredictions(Result):
    predictions: list[list[float] | None] = Field(
        description="For each row, the expected score of each output. Null for a row that has probability 0."
    )
    warnings: list[str] = Field(default_factory=list)


MAX_PRODUCTS = 200_000


class ShallowOptions(Options):
    split_discrete: bool = Field(False, description="Give each label and each integer a leaf of its own.")
    max_products: int = Field(MAX_PRODUCTS, ge=1, description="Refuse a shallow circuit with more products.")
