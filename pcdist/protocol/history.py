"""Named models: their versions, checks and aliases, as the HTTP API takes and gives them."""

import re
from datetime import UTC, date, datetime
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, StrictInt, create_model

from pcdist.analysis.compare.comparison import CompareOptions, Comparison, FitCheck
from pcdist.distance.result import Verdict
from pcdist.errors import InvalidInput
from pcdist.formats.tables.options import TableOptions
from pcdist.learn.options import Learner
from pcdist.logs.causes.cause import Cause
from pcdist.logs.history.result import CheckResult, RunCause
from pcdist.logs.two_sample.result import group_kinds
from pcdist.protocol.resources import ALIAS, MAX_NAME_LENGTH, MODEL, VERSION, Id, LabelHashes
from pcdist.runtime.base_models import Options, Result

DEPLOYED, LATEST, PREVIOUS, NONE = "deployed", "latest", "previous", "none"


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


def _moment(given: Any) -> str:
    """Pydantic would take 20260301 for seconds since 1970."""
    try:
        moment = datetime.fromisoformat(given.isoformat() if isinstance(given, date) else str(given).strip())
    except ValueError:
        raise ValueError("a date is written as 2026-03-01, or as 2026-03-01T22:30+01:00") from None
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).isoformat()


def _tags(given: Any) -> Any:
    """Also from NAME=VALUE, in a list or between commas."""
    if isinstance(given, str | list):
        pairs = (str(each).partition("=") for each in (given.split(",") if isinstance(given, str) else given))
        return {name.strip(): value.strip() for name, _, value in pairs if name.strip()}
    return given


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
Significance = Annotated[
    float | None,
    Field(gt=0, lt=1, description="The rate of false alarms: 0.02 against the baseline, 0.05 against a version."),
]
Moment = Annotated[str, BeforeValidator(_moment)]
Tag = Annotated[str, Field(max_length=MAX_NAME_LENGTH, coerce_numbers_to_str=True)]

REMEMBERED = ("drop", "kinds", "topics", "rate", "group", "variables", "by", "outcome", "better", "margin")
"""The options that say what is checked, and not how one file was saved. A model keeps them for every pusher."""
_remembered: dict[str, Any] = {
    name: (field.rebuild_annotation() | None, Field(None, description=field.description))
    for name, field in (TableOptions.model_fields | CompareOptions.model_fields).items()
    if name in REMEMBERED
}


class ModelSettings(create_model("RememberedOptions", __base__=Options, **_remembered)):  # type: ignore[misc]
    """What is left out stays as it is, and null restores the default."""

    keep: Keep = None
    threshold: float | None = Field(None, ge=0, lt=2, description="For pushes that name none.")
    significance: Significance = None


class PushOptions(CompareOptions):
    learner: Learner | None = Field(None, description="Also learn a circuit from the log, if none comes with it.")
    threshold: float | None = Field(
        None, ge=0, lt=2, description="Compare with one version, and pass at most this L1. By default the model's."
    )
    significance: Significance = None  # type: ignore[assignment]
    against: Which = Field(
        DEPLOYED, description=f"The version to compare with: an alias, a number, `{LATEST}` or `{NONE}`."
    )
    promote: Alias | None = Field(None, description="The alias to move to the new version, if it passes.")
    accept: bool = Field(False, description="The run is healthy: let it pass, whatever its check says.")
    date: Moment | None = Field(None, description="When the run took place; UTC without a zone. By default now.")
    tags: Annotated[dict[Tag, Tag], Field(max_length=32), BeforeValidator(_tags)] = Field(
        default_factory=dict, description="Notes, such as a commit or a robot."
    )
    keep: Keep = None


class PushUpload(TableOptions, PushOptions):
    name: str | None = Field(None, max_length=MAX_NAME_LENGTH, description="For the files, in place of their own.")
    label_hashes: LabelHashes = None

    @property
    def reading(self) -> TableOptions:
        return self.for_reading(group_kinds(self.group))

    def completed_by(self, model: "Model | None") -> Self:
        """With what the model remembers, where this push names nothing else."""
        given = self.model_dump(exclude_unset=True) | ({"learner": self.learner} if self.learner else {})
        remembered = model.model_dump(include=set(REMEMBERED), exclude_none=True) if model else {}
        if self.block_length:
            remembered.pop("group", None)
        if given.get("outcome", outcome := remembered.get("outcome")) != outcome:
            remembered = {name: value for name, value in remembered.items() if name not in ("better", "margin")}
        return self.checked(**remembered | given)


class VersionFiles(Options):
    """What a version held when a request was accepted."""

    version: int
    job: str
    """Tells the version from one of a model that was deleted and made again."""
    circuit: str | None
    dataset: str | None
    digest: str | None = None


class PushRequest(PushOptions):
    """The job that a push makes of its form. The service fills in the fields from `baseline` on."""

    model: str
    circuit: Id | None = None
    dataset: Id | None = None
    drop: list[str] = Field(default_factory=list)
    topics: list[str] = Field(default_factory=list)
    remember: dict[str, Any] = Field(default_factory=dict)
    """What the push has named of the options that a model remembers."""
    baseline: VersionFiles | None = None
    """The one version to compare with."""
    runs: list[VersionFiles] = Field(default_factory=list)
    """The model's baseline, oldest first."""
    first: list[VersionFiles] = Field(default_factory=list)
    """Its first state, from which wear is measured."""
    by_history: bool = False
    deployed_circuit: str | None = None
    """What the new circuit must describe the new log as well as."""
    expected: int = 0
    """Where `promote` stood."""


class BaselineRequest(Options):
    versions: list[Which] = Field(max_length=1000, description="The versions that the baseline starts with.")


class AliasRemoval(Options):
    expected: Expected = None
    version: int | None = Field(None, ge=0, le=10**15, description="Stands for `expected`, if that is not given.")


class AliasRequest(Options):
    version: Which = Field(
        description=f"A number, an alias, `{LATEST}`, or `{PREVIOUS}` for where it stood before its last move."
    )
    expected: Expected = None


class CheckFacts(Result):
    baseline: int = Field(description="The version that it was compared with, or the latest of the baseline.")
    against: str = Field(description="What that version was then, such as `deployed`, or `baseline`.")
    on: Literal["rows", "circuits"]
    variables: list[str] | None = Field(None, description="If it was on these alone.")
    wear: list[RunCause] = Field(default_factory=list, description="Those of the `causes` that are slow drift.")
    circuit: FitCheck | None = Field(None, description="Whether the circuit that came with the log describes it.")
    checked_at: datetime


class Check(CheckFacts, Comparison):
    """The comparison of a version, as q, with one earlier version, as p."""

    threshold: float
    given: Any = Field(None, description="The event that it was limited to, which `condition` puts in words.")
    causes: list[Cause | RunCause] = Field(default_factory=list)  # type: ignore[assignment]
    missing_runs: int | None = Field(None, description="How many more the baseline needs, to be used instead.")
    history: None = None

    def comparison(self) -> Comparison:
        """Without the wear, and without a verdict that may be due to that or to the circuit."""
        is_own = not self.wear and (self.circuit is None or self.circuit.verdict == "within")
        causes = [cause for cause in self.causes if isinstance(cause, Cause)]
        return Comparison(**dict(self) | {"causes": causes, "verdict": self.verdict if is_own else None})


class HistoryCheck(CheckFacts):
    """The check of a version against the model's baseline. It measures no distance."""

    verdict: Verdict
    history: CheckResult
    versions: list[int] = Field(description="Those of the baseline, oldest first.")
    p_value: float | None
    causes: list[Cause | RunCause]
    left_out: dict[str, str]
    warnings: list[str]
    seconds: float
    l1: None = None
    lower: None = None
    upper: None = None
    threshold: None = None


class Entry(Result):
    version: int
    created_at: datetime
    date: datetime = Field(
        default_factory=lambda fields: fields.get("created_at"), description="Of the run, or else of its push."
    )
    tags: dict[str, str] = Field(default_factory=dict)
    name: str | None = Field(None, description="Of its log's file, or else of its circuit's.")
    promoted: bool = Field(description="Whether its push moved an alias to it.")
    accepted: bool = Field(False, description="Whether it counts as healthy now. The latest are the baseline.")


class Version(Entry):
    model: str
    job: str = Field(description="The id of its push. The version outlasts the job.")
    circuit: str | None = None
    dataset: str | None = None
    has_files: bool = Field(description="False once `keep` has dropped its circuit and its dataset.")
    aliases: list[str]
    promote: str | None = Field(None, description="The alias that its push asked to move.")
    accept: bool = Field(False, description="Its push let it pass, whatever its check says.")
    stale: bool = Field(description="It was not promoted because the baseline or the alias had moved meanwhile.")
    check: Check | HistoryCheck | None = Field(None, description="Null if there was nothing to check against.")


class Night(Entry):
    """A version and its check in brief. What the check does not have is null or empty."""

    baseline: int | None = None
    l1: float | None = None
    lower: float | None = None
    upper: float | None = Field(None, description="What the verdict rests on: on rows, the check's `found.upper`.")
    noise: float | None = Field(None, description="The median of the check's `noise`, if a model was learned.")
    threshold: float | None = None
    p_value: float | None = Field(None, description="This and the next three are those of the check's `history`.")
    significance: float | None = None
    rank: int | None = None
    runs: int | None = None
    wear: bool = False
    verdict: Verdict | None = None
    columns: dict[str, float] = Field(
        default_factory=dict, description="For each column that a cause is about, the least p-value."
    )


class Refusal(Result):
    """A push that made no version."""

    at: datetime
    name: str | None = Field(None, description="Of its file.")
    detail: str
    job: str | None = Field(None, description="Null if it was refused before it became a job.")


class Move(Result):
    alias: str
    version: int | None = Field(description="Null if the alias was removed.")
    previous: int | None
    at: datetime
    job: str | None = Field(None, description="The push that moved it. Null for a move by hand.")


class Model(create_model("ModelOptions", __base__=Result, **_remembered)):  # type: ignore[misc]
    name: str
    created_at: datetime
    versions: int = Field(description="How many it has.")
    aliases: dict[str, int]
    baseline: list[int] = Field(default_factory=list, description="Its latest accepted runs, oldest first.")
    keep: int | None = None
    threshold: float | None = None
    significance: float | None = None
    latest: Night | None = None
    refusal: Refusal | None = Field(None, description="The latest push, if it made no version.")


class Timeline(Result):
    """A model's history in brief, newest first."""

    nights: list[Night]
    moves: list[Move] = Field(description="Those since the oldest of these nights.")
    refusals: list[Refusal] = Field(default_factory=list, description="The latest 100.")
    total: int = Field(description="How many versions the model has.")
