"""What a comparison of circuits or tables is asked, and what it answers."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from pcdist.distance.options import ExactOptions
from pcdist.distance.result import Distance
from pcdist.learn.options import JptOptions, Learner

LearnerKind = Literal["nyga", "jpt", "chow_liu", "strudel", "strudel_mixture"]


def _spelt_out(learner: Any) -> Any:
    if isinstance(learner, str):
        return {"kind": learner}
    return {"kind": "jpt"} | learner if isinstance(learner, dict) else learner


LearnerChoice = Annotated[
    Learner,
    BeforeValidator(_spelt_out, json_schema_input_type=Learner | LearnerKind),
    Field(description='A kind such as "jpt", or JSON such as {"kind": "jpt", "min_samples_per_leaf": 0.05}.'),
]


class CompareOptions(ExactOptions):
    """`time_limit` is for the distance. Learning comes on top of it."""

    learner: LearnerChoice = Field(default_factory=JptOptions)


class Comparison(Distance):
    """A Distance that names its two circuits."""

    p: str = Field(description="The id of the first circuit: the one given, or the one learned from a table.")
    q: str
