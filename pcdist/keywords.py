"""The options' names and types, for editors and type checkers. `make generated` writes this file."""

from typing import Any, Literal, TypedDict


class LearnerOptionsDict(TypedDict, total=False):
    min_samples_per_quantile: int | None
    min_likelihood_improvement: float | None
    min_samples_per_leaf: float | None
    min_impurity_improvement: float
    max_depth: int | None
    max_leaves: int | None
    targets: list[str] | None
    features: list[str] | None
    components: int | None
    max_components: int
    seed: int
    pseudocount: float
    reuse: Literal["vtree", "tree", "parameters"]
    max_splits: int | None
    split_depth: int
    patience: int
    max_nodes: int
    bags: int
    shrinkage: float
    max_iterations: int
    max_mixture_nodes: int


class RefitOptionsDict(TypedDict, total=False):
    pseudocount: float | None
    max_iterations: int


class ScopeOptionsDict(TypedDict, total=False):
    variables: list[str] | None
    given: Any
    rename: dict[str, str] | None


class ShallowOptionsDict(TypedDict, total=False):
    split_discrete: bool
    max_products: int


class TableOptionsDict(TypedDict, total=False):
    kinds: dict[str, Literal["continuous", "integer", "symbolic"]]
    drop: list[str]
    drop_missing: bool
    header: bool | None
    separator: Literal[",", ";", "\t", "|", " "] | None
    decimal: Literal[".", ","] | None
    skip_lines: list[int]
    encoding: Literal["utf-8", "utf-16", "cp1252", "latin-1"]
    sheet: str | None
    topics: list[str]
    rate: float | None
    definitions: str | None


class DivergenceOptionsDict(ScopeOptionsDict, total=False):
    samples: int
    confidence: float
    seed: int


class HigherDensityOptionsDict(ScopeOptionsDict, total=False):
    max_boxes: int


class MapOptionsDict(ScopeOptionsDict, total=False):
    pair: list[str] | None
    bins: int


class ModelSettingsDict(TypedDict, total=False):
    kinds: dict[str, Literal["continuous", "integer", "symbolic"]] | None
    drop: list[str] | None
    topics: list[str] | None
    rate: float | None | None
    variables: list[str] | None | None
    group: str | None
    outcome: str | None
    better: str | bool | int | None
    margin: float | None | None
    by: str | None
    keep: int | None
    threshold: float | None
    significance: float | None


class CheckArgumentsDict(TableOptionsDict, total=False):
    significance: float
    variables: list[str] | None
    group: str | None
    rename: dict[str, str] | None


class DatasetUploadDict(TableOptionsDict, total=False):
    name: str | None


class ExactOptionsDict(ScopeOptionsDict, total=False):
    threshold: float | None
    tolerance: float
    time_limit: float | None
    estimate_tolerance: float


class ExplainOptionsDict(MapOptionsDict, total=False):
    regions: int
    conditions: int


class MonteCarloOptionsDict(ScopeOptionsDict, total=False):
    threshold: float | None
    samples: int | None
    tolerance: float | None
    estimator: Literal["mixture", "indicator", "uniform"]
    confidence: float
    seed: int | None


class DriftArgumentsDict(TableOptionsDict, ScopeOptionsDict, total=False):
    significance: float
    confidence: float
    group: str | None
    block_length: int | None
    seed: int | None
    resplits: int
    tolerance: float
    time_limit: float | None
    p_kinds: dict[str, Literal["continuous", "integer", "symbolic"]] | None
    p_drop: list[str] | None
    p_drop_missing: bool | None
    p_header: bool | None
    p_separator: Literal[",", ";", "\t", "|", " "] | None
    p_decimal: Literal[".", ","] | None
    p_skip_lines: list[int] | None
    p_encoding: Literal["utf-8", "utf-16", "cp1252", "latin-1"] | None
    p_sheet: str | None
    p_topics: list[str] | None
    p_rate: float | None
    p_definitions: str | None
    q_kinds: dict[str, Literal["continuous", "integer", "symbolic"]] | None
    q_drop: list[str] | None
    q_drop_missing: bool | None
    q_header: bool | None
    q_separator: Literal[",", ";", "\t", "|", " "] | None
    q_decimal: Literal[".", ","] | None
    q_skip_lines: list[int] | None
    q_encoding: Literal["utf-8", "utf-16", "cp1252", "latin-1"] | None
    q_sheet: str | None
    q_topics: list[str] | None
    q_rate: float | None
    q_definitions: str | None


class PushUploadDict(TableOptionsDict, ExactOptionsDict, total=False):
    significance: float | None
    confidence: float
    group: str | None
    block_length: int | None
    seed: int | None
    outcome: str | None
    better: str | bool | int | None
    margin: float | None
    learner: Any
    by: str | None
    against: str | int
    promote: str | None
    accept: bool
    date: str | None
    tags: dict[str, str]
    keep: int | None
    name: str | None
    label_hashes: dict[str, str | int] | None


class CompareArgumentsDict(TableOptionsDict, ExactOptionsDict, total=False):
    significance: float
    confidence: float
    group: str | None
    block_length: int | None
    seed: int | None
    outcome: str | None
    better: str | bool | int | None
    margin: float | None
    learner: Any
    by: str | None
    p_kinds: dict[str, Literal["continuous", "integer", "symbolic"]] | None
    p_drop: list[str] | None
    p_drop_missing: bool | None
    p_header: bool | None
    p_separator: Literal[",", ";", "\t", "|", " "] | None
    p_decimal: Literal[".", ","] | None
    p_skip_lines: list[int] | None
    p_encoding: Literal["utf-8", "utf-16", "cp1252", "latin-1"] | None
    p_sheet: str | None
    p_topics: list[str] | None
    p_rate: float | None
    p_definitions: str | None
    q_kinds: dict[str, Literal["continuous", "integer", "symbolic"]] | None
    q_drop: list[str] | None
    q_drop_missing: bool | None
    q_header: bool | None
    q_separator: Literal[",", ";", "\t", "|", " "] | None
    q_decimal: Literal[".", ","] | None
    q_skip_lines: list[int] | None
    q_encoding: Literal["utf-8", "utf-16", "cp1252", "latin-1"] | None
    q_sheet: str | None
    q_topics: list[str] | None
    q_rate: float | None
    q_definitions: str | None


class CompareUploadDict(CompareArgumentsDict, total=False):
    label_hashes: dict[str, str | int] | None
    p_label_hashes: dict[str, str | int] | None
    q_label_hashes: dict[str, str | int] | None
