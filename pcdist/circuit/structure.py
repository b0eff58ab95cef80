"""The structural properties of a circuit, as users see them."""

from pydantic import Field

from pcdist.model import Result


class Properties(Result):
    smooth: bool = Field(description="The children of each sum cover the same variables.")
    decomposable: bool = Field(description="The children of each product share no variable.")
    deterministic: bool | None = Field(
        description="No two children of a sum share any mass. Null if that was too hard to decide."
    )
    structured_decomposable: bool = Field(description="All products split their variables along one tree.")
