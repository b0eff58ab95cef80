"""The settings of the learners for two-valued columns."""

from typing import Literal

from pydantic import Field

from pcdist.runtime.base_models import Options

DEFAULT_MAX_SPLITS = 10_000
MAX_CIRCUIT_NODES = 4_000_000
"""About 300 MB of arrays."""


class FlowOptions(Options):
    """What all three learners share."""

    pseudocount: float = Field(1.0, ge=1e-9, le=1e9, description="Rows spread evenly over each sum's edges.")
    reuse: Literal["vtree", "tree", "parameters"] = Field(
        "vtree",
        description="What to do with a given `structure`: learn anew on its `vtree`, start from its Chow-Liu "
        "`tree`, or keep all its nodes and fit only its `parameters`.",
    )


class ChowLiuOptions(FlowOptions):
    kind: Literal["chow_liu"] = "chow_liu"


class SplitOptions(FlowOptions):
    max_splits: int | None = Field(
        None,
        ge=0,
        le=100_000,
        description=f"At most this many splits, {DEFAULT_MAX_SPLITS} by default. If it is set and there is no "
        "validation data, all of them are made; if neither is given, a tenth of the rows decides when to stop.",
    )
    split_depth: int = Field(1, ge=1, description="Levels of the vtree that a split copies. 1 copies no more.")
    patience: int = Field(300, ge=1, description="Stop after this many splits without a better validation score.")
    max_nodes: int = Field(
        300_000, ge=1, le=MAX_CIRCUIT_NODES, description="Make no split that takes the circuit past this size."
    )
    seed: int = Field(0, ge=0, lt=2**63, description="For held-out rows, first clusters and bootstrap samples.")


class StrudelOptions(SplitOptions):
    kind: Literal["strudel"] = "strudel"


class StrudelMixtureOptions(SplitOptions):
    kind: Literal["strudel_mixture"] = "strudel_mixture"
    components: int | None = Field(
        None, ge=1, le=1000, description="Components of each EM run. By default 2 to 30, chosen by validation."
    )
    bags: int = Field(
        1, ge=1, le=100, description="1 is plain EM. More is bagged EM: one run on each of as many resamples."
    )
    shrinkage: float = Field(
        3.0, ge=0, le=1e9, description="Rows' worth of the single circuit's weights that each component gets."
    )
    max_iterations: int = Field(100, ge=1, le=10_000, description="Of each EM run.")
    max_mixture_nodes: int = Field(
        1_000_000, ge=1, le=MAX_CIRCUIT_NODES, description="The size of the whole mixture, at the most."
    )


StrudelLearnerOptions = ChowLiuOptions | StrudelOptions | StrudelMixtureOptions
