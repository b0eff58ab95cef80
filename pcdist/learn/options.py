"""The settings of every learner. `kind` tells them apart."""

from typing import Annotated, Any, Literal, get_args

from pydantic import BeforeValidator, Field, field_validator

from pcdist.errors import InvalidInput
from pcdist.learn.strudel.options import ChowLiuOptions, StrudelMixtureOptions, StrudelOptions
from pcdist.runtime.base_models import Options


class HistogramOptions(Options):
    """How a continuous column is cut into quantiles."""

    min_samples_per_quantile: int | None = Field(
        None, ge=1, le=2**53, description="The fewest rows in a quantile; 10 by default."
    )
    min_likelihood_improvement: float | None = Field(
        None,
        ge=0,
        description="A cut must multiply the likelihood by more than 1 plus this. By default it is 0.01 if "
        "`min_samples_per_quantile` is set, and otherwise the number of rows, which leaves noise uncut.",
    )


class NygaOptions(HistogramOptions):
    """One histogram or frequency table for each column, with the columns independent."""

    kind: Literal["nyga"] = "nyga"
    min_samples_per_leaf: float | None = Field(
        None, gt=0, description="No effect, as all rows share one leaf. It lets `jpt`'s main settings be reused."
    )


class JptOptions(HistogramOptions):
    """A joint probability tree."""

    kind: Literal["jpt"] = "jpt"
    min_samples_per_leaf: float | None = Field(
        None,
        gt=0,
        description="The fewest rows in a leaf: a count or, below 1, a fraction of all rows. By default the "
        "number of rows to the power 3/4, and at least 20.",
    )
    min_impurity_improvement: float = Field(
        0.0, ge=0, le=1, description="A split must remove more than this share of its node's impurity."
    )
    max_depth: int | None = Field(None, ge=0, description="The most splits above a leaf.")
    max_leaves: int | None = Field(None, ge=1, description="The most leaves. The tree grows level by level.")
    targets: list[str] | None = Field(
        None, min_length=1, description="Columns whose impurity counts. By default all that are no `features`."
    )
    features: list[str] | None = Field(
        None, min_length=1, description="Columns that may be split. By default all that are no `targets`."
    )

    @field_validator("min_samples_per_leaf")
    @classmethod
    def _count_or_fraction(cls, size: float | None) -> float | None:
        if size is not None and size > 1 and size % 1:
            raise ValueError("it must be a whole number of rows, or a fraction below 1")
        return size


class GaussianMixtureOptions(Options):
    """A mixture of Gaussians with full covariances, in which each component has its own frequencies of labels."""

    kind: Literal["gaussian_mixture"] = "gaussian_mixture"
    components: int | None = Field(None, ge=1, le=200, description="By default the number with the lowest BIC.")
    max_components: int = Field(32, ge=1, le=200, description="The most components that BIC may choose.")
    seed: int = Field(0, ge=0, lt=2**32)


LearnerOptions = (
    NygaOptions | JptOptions | GaussianMixtureOptions | ChowLiuOptions | StrudelOptions | StrudelMixtureOptions
)
LearnerKind = Literal["nyga", "jpt", "gaussian_mixture", "chow_liu", "strudel", "strudel_mixture"]
_Tagged = Annotated[LearnerOptions, Field(discriminator="kind")]


def _spelt_out(learner: Any) -> Any:
    if isinstance(learner, str):
        return {"kind": learner}
    return {"kind": "jpt"} | learner if isinstance(learner, dict) else learner


Learner = Annotated[
    _Tagged,
    BeforeValidator(_spelt_out, json_schema_input_type=_Tagged | LearnerKind),
    Field(description='A kind such as "jpt", or JSON such as {"kind": "jpt", "min_samples_per_leaf": 0.05}.'),
]
"""The type of a field that names a learner."""


def learner_options(learner: str | dict[str, Any] | LearnerOptions, **options: Any) -> LearnerOptions:
    """A learner from its kind, from a dict with a `kind`, or as it is; `options` are laid over it."""
    if isinstance(learner, Options):
        learner = learner.model_dump()
    settings = {"kind": "jpt"} | (learner if isinstance(learner, dict) else {"kind": learner}) | options
    models = {model.model_fields["kind"].default: model for model in get_args(LearnerOptions)}
    if str(settings["kind"]) not in models:
        raise InvalidInput(f"There is no learner {settings['kind']!r}. Choose from {', '.join(models)}.")
    return models[settings["kind"]].checked(**settings)
