"""What queries answer."""

from pydantic import Field

from pcdist.circuit.variables import Label
from pcdist.model import ExtendedFloat, Result


class Mode(Result):
    """A state that no other is more likely than."""

    state: dict[str, Label]
    log_likelihood: ExtendedFloat = Field(description="Of the state, under the circuit given the evidence.")
