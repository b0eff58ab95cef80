"""What a comparison of circuits or tables is asked, and what it answers."""

from pydantic import Field

from pcdist.distance.options import ExactOptions
from pcdist.distance.result import Distance
from pcdist.formats.tables.options import SideOptions
from pcdist.learn.options import JptOptions, Learner


class CompareOptions(ExactOptions):
    """`time_limit` is for the distance. Learning comes on top of it."""

    learner: Learner = Field(default_factory=JptOptions)


class CompareArguments(SideOptions, CompareOptions):
    """With the options for reading tables."""


class Comparison(Distance):
    """A Distance that names its two circuits."""

    p: str = Field(description="The id of the first circuit: the one given, or the one learned from a table.")
    q: str
