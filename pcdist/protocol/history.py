"""Named models: their versions, checks and aliases, as the HTTP API takes and gives them."""

import re
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, StrictInt

from pcdist.analysis.compare.comparison import CompareOptions, Comparison
from pcdist.distance.result import Verdict
from pcdist.errors import InvalidInput
from pcdist.formats.tables.options import TableOptions
from pcdist.learn.options import Learner
from pcdist.logs.two_sample.result import group_kinds
from pcdist.protocol.resources import ALIAS, MAX_NAME_LENGTH, MODEL, VERSION, Id, LabelHashes
from pcdist.runtime.base_models import Options, Result

DEPLOYED, LATEST, PREVIOUS, NONE = "deployed", "latest", "previous", "none"
DEFAULT_THRESHOLD = 0.3


def checked_model(name: str) -> str:
    if not re.fullmatch(MODEL, name):
        raise InvalidInput(
            f"{name[:80]!r} is no name for a model. A name has 1 to 64 ASCII letters, digits, `_`, `.` and `-`, "
            "and begins with a letter or a digit."
        )
    return name


def checked_alias(alias: str) -> str:
    if not re.fullmatch(ALIAS, alias) or alias.lower() in (LATEST, PREVIOUS, NONE):
        raise InvalidInput(
            f"{alias[:80]!r} is no alias. An alias has 1 to 64 ASCII letters, digits, `_` and `-`, begins with a "
            f"letter, and is not `{LATEST}`, `{PREVIOUS}` or `{NONE}`."
        )
    return alias


def checked_version(version: int | str) -> str:
    if not re.fullmatch(VERSION, str(version)):
        raise InvalidInput(
            f"{str(version)[:80]!r} names no version. Give its number, `{LATEST}`, or an alias: 1 to 64 ASCII "
            "letters, digits, `_` and `-`, beginning with a letter."
        )
    return str(version)


Alias = Annotated[str, AfterValidator(checked_alias)]
Which = Annotated[str | StrictInt, AfterValidator(checked_version)]
Keep = Annotated[
    int | None,
    Field(ge=0, le=10**9, description="How many versions without an alias keep their files. By default, all."),
]
Expected = Annotated[
    int | None,
    Field(ge=0, le=10**15, description="Refuse with 409 unless the alias is at this version; 0 for nowhere."),
]


class ModelSettings(Options):
    """What is left out stays as it is, and null restores the default."""

    keep: Keep = None
    threshold: float | None = Field(
        None, ge=0, lt=2, description=f"For pushes that name none. By default {DEFAULT_THRESHOLD}."
    )


class PushOptions(CompareOptions):
    learner: Learner | None = Field(None, description="Also learn a circuit from the log, if none comes with it.")
    threshold: float | None = Field(
        None, ge=0, lt=2, description=f"The most L1 that passes. By default the model's, or {DEFAULT_THRESHOLD}."
    )
    against: Which = Field(
        DEPLOYED, description=f"The version to check against: an alias, a number, `{LATEST}` or `{NONE}`."
    )
    promote: Alias | None = Field(None, description="The alias to move to the new version, if it passes.")
    keep: Keep = None


class PushUpload(TableOptions, PushOptions):
    name: str | None = Field(None, max_length=MAX_NAME_LENGTH, description="For the files, in place of their own.")
    label_hashes: LabelHashes = None

    @property
    def reading(self) -> TableOptions:
        given = self.model_dump(include=set(TableOptions.model_fields))
        return TableOptions(**given | {"kinds": group_kinds(self.group) | self.kinds})


class Baseline(Options):
    """What `against` stood for when a push was accepted."""

    version: int
    job: str
    """Tells the version from one of a model that was deleted and made again."""
    circuit: str | None
    dataset: str | None


class PushRequest(PushOptions):
    """The job that a push makes of its form. The service fills in the last two fields as it accepts it."""

    model: str
    circuit: Id | None = None
    dataset: Id | None = None
    baseline: Baseline | None = None
    expected: int = 0
    """Where `promote` stood."""


class AliasRemoval(Options):
    expected: Expected = None
    version: int | None = Field(None, ge=0, le=10**15, description="Stands for `expected`, if that is not given.")


class AliasRequest(Options):
    version: Which = Field(
        description=f"A number, an alias, `{LATEST}`, or `{PREVIOUS}` for where it stood before its last move."
    )
    expected: Expected = None


class Check(Comparison):
    """The comparison of a version, as q, with its baseline, as p."""

    baseline: int = Field(description="The number of the version that it was checked against.")
    against: str = Field(description="What that version was then, such as `deployed`.")
    on: Literal["rows", "circuits"]
    threshold: float
    variables: list[str] | None = Field(None, description="If it was on these alone.")
    given: Any = Field(None, description="The event that it was limited to, which `condition` puts in words.")
    checked_at: datetime


class Entry(Result):
    version: int
    created_at: datetime
    name: str | None = Field(None, description="Of its log's file, or else of its circuit's.")
    promoted: bool = Field(description="Whether its push moved an alias to it.")


class Version(Entry):
    model: str
    job: str = Field(description="The id of its push. The version outlasts the job.")
    circuit: str | None = None
    dataset: str | None = None
    has_files: bool = Field(description="False once `keep` has dropped its circuit and its dataset.")
    aliases: list[str]
    promote: str | None = Field(None, description="The alias that its push asked to move.")
    stale: bool = Field(description="It was not promoted because the baseline or the alias had moved meanwhile.")
    check: Check | None = Field(None, description="Null if there was no version to check against.")


class Night(Entry):
    """A version and its check in brief. Without a check, all but the first four fields are null or empty."""

    baseline: int | None = None
    l1: float | None = None
    lower: float | None = None
    upper: float | None = Field(None, description="What the verdict rests on: on rows, the check's `found.upper`.")
    noise: float | None = Field(None, description="The median of the check's `noise`, if a model was learned.")
    threshold: float | None = None
    verdict: Verdict | None = None
    columns: dict[str, float] = Field(
        default_factory=dict, description="For each column that a cause names first, the least p-value."
    )


class Move(Result):
    alias: str
    version: int | None = Field(description="Null if the alias was removed.")
    previous: int | None
    at: datetime
    job: str | None = Field(None, description="The push that moved it. Null for a move by hand.")


class Model(Result):
    name: str
    created_at: datetime
    versions: int = Field(description="How many it has.")
    aliases: dict[str, int]
    keep: int | None = None
    threshold: float = DEFAULT_THRESHOLD
    latest: Night | None = None


class Timeline(Result):
    """A model's history in brief, newest first."""

    nights: list[Night]
    moves: list[Move] = Field(description="Those since the oldest of these nights.")
    total: int = Field(description="How many versions the model has.")
