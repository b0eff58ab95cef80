"""The keywords of the client's methods, for editors and type checkers. The request models say what they mean."""

from collections.abc import Mapping
from typing import Any, Literal, TypedDict

from pcdist.circuit.variables import Kind
from pcdist.distance.monte_carlo.models import Estimator
from pcdist.learn.options import LearnerKind, LearnerOptions

Hashes = Mapping[str, str | int] | None


class Named(TypedDict, total=False):
    name: str | None


class Reading(TypedDict, total=False):
    kinds: dict[str, Kind]
    drop: list[str]
    drop_missing: bool
    header: bool | None
    separator: Literal[",", ";", "\t", "|", " "] | None
    decimal: Literal[".", ","] | None
    skip_lines: list[int]
    encoding: Literal["utf-8", "utf-16", "cp1252", "latin-1"]


class Dataset(Reading, Named, total=False):
    pass


class Learning(TypedDict, total=False):
    learner: LearnerKind | dict[str, Any] | LearnerOptions


class Learn(Learning, Named, total=False):
    pass


class Scope(TypedDict, total=False):
    variables: list[str] | None
    given: Any


class Exact(Scope, total=False):
    threshold: float | None
    tolerance: float
    time_limit: float | None


class Compare(Exact, Learning, Reading, total=False):
    label_hashes: Hashes
    p_label_hashes: Hashes
    q_label_hashes: Hashes


class MonteCarlo(Scope, total=False):
    threshold: float | None
    samples: int | None
    tolerance: float | None
    estimator: Estimator
    confidence: float
    seed: int | None


class Map(Scope, total=False):
    pair: list[str] | None
    bins: int


class Explain(Map, total=False):
    regions: int
    conditions: int


class HigherDensity(Scope, total=False):
    max_boxes: int


class Divergence(Scope, total=False):
    samples: int
    confidence: float
    seed: int


class Drift(Scope, Learning, total=False):
    resplits: int
    significance: float
    group: str | None
    block_length: int | None
    tolerance: float
    time_limit: float
    seed: int | None


class Shallow(Named, total=False):
    split_discrete: bool
    max_products: int
