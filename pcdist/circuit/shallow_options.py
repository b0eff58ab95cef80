"""What a caller can ask of shallowing."""

from pydantic import Field

from pcdist.model import Options

MAX_PRODUCTS = 200_000


class ShallowOptions(Options):
    split_discrete: bool = Field(False, description="Give each label and each integer a leaf of its own.")
    max_products: int = Field(MAX_PRODUCTS, ge=1, description="Refuse a shallow circuit with more products.")
