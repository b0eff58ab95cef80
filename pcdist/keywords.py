"""The options' names and types, for editors and type checkers. `make generated` writes this file."""

from typing import Any, Literal, TypedDict


class ShallowOptions(TypedDict, total=False):
    split_discrete: bool
    max_products: int


class DivergenceOptions(TypedDict, total=False):
    variables: list[str] | None
    given: Any
    samples: int
    confidence: float
    seed: int


class DriftOptions(TypedDict, total=False):
    variables: list[str] | None
    given: Any
    resplits: int
    significance: float
    group: str | None
    block_length: int | None
    tolerance: float
    time_limit: float
    seed: int | None


class HigherDensityOptions(TypedDict, total=False):
    variables: list[str] | None
    given: Any
    max_boxes: int


class MapOptions(TypedDict, total=False):
    variables: list[str] | None
    given: Any
    pair: list[str] | None
    bins: int


class ExactOptions(TypedDict, total=False):
    variables: list[str] | None
    given: Any
    threshold: float | None
    tolerance: float
    time_limit: float | None


class ExplainOptions(MapOptions, total=False):
    regions: int
    conditions: int


class MonteCarloOptions(TypedDict, total=False):
    variables: list[str] | None
    given: Any
    threshold: float | None
    samples: int | None
    tolerance: float | None
    estimator: Literal["mixture", "indicator", "uniform"]
    confidence: float
    seed: int | None


class CompareOptions(ExactOptions, total=False):
    learner: Any
