"""Ids, errors, stored objects and jobs, as the HTTP API gives them."""

import re
from datetime import datetime
from typing import Annotated, Any, Generic, Literal, Self, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field

from pcdist import errors
from pcdist.circuit.variables import Kind, Label
from pcdist.queries.answers import Properties
from pcdist.runtime.base_models import Result

Item = TypeVar("Item")

MODEL, ALIAS = "[A-Za-z0-9][A-Za-z0-9_.-]{0,63}", "[A-Za-z][A-Za-z0-9_-]{0,63}"
VERSION = f"(?:{ALIAS}|[0-9]{{1,15}})"
ID_OR_VERSION = f"[A-Za-z0-9_-]{{1,64}}|{MODEL}@{VERSION}"


class VersionName(str):
    """A NAME@VERSION that stands where an id does, as opposed to other text with an @."""


def _with_rule(id: Any) -> Any:
    if isinstance(id, str) and "@" in id and not re.fullmatch(ID_OR_VERSION, id):
        raise ValueError(
            "a version is NAME@NUMBER, NAME@latest or NAME@ALIAS. Names and aliases have 1 to 64 ASCII letters, "
            "digits, `_` and `-`; a name may have dots too, and an alias begins with a letter"
        )
    return id


Id = Annotated[
    str,
    Field(pattern=f"^(?:{ID_OR_VERSION})$", description="An id, or a model's version, such as `arm@deployed`."),
    BeforeValidator(_with_rule),
    AfterValidator(lambda id: VersionName(id) if "@" in id else id),
]
JobStatus = Literal["queued", "running", "succeeded", "failed", "cancelled"]
LabelHashes = Annotated[
    dict[str, str | int] | None,
    Field(description='JSON such as {"top": "-4029446457025610283"}, for labels that are saved as hashes.'),
]

MAX_NAME_LENGTH = 255
ID = re.compile("([0-9a-f]{32})(?:-[0-9a-f]{16})?")
"""An id, and the token that makes it an upload id."""
_HOMES_OF_ERRORS = ("pcdist.errors", "pcdist.client.errors")


class Problem(Result):
    """An error, as in RFC 9457."""

    type: str
    title: str
    status: int
    detail: str = Field(description="The cause, the place and, if there is one, the cure.")
    code: str = Field(description="The name of the error's class in Python, such as `InvalidCircuit`.")

    @classmethod
    def of(cls, error: errors.PcdistError, *, status: int | None = None) -> Self:
        code = next(base.__name__ for base in error.__class__.__mro__ if base.__module__ in _HOMES_OF_ERRORS)
        words = " ".join(re.findall("[A-Z][a-z]*", code)).lower()
        return cls(
            type=f"urn:pcdist:problem:{words.replace(' ', '-')}",
            title=words.capitalize(),
            status=status or getattr(error, "status", 422 if isinstance(error, errors.InvalidInput) else 500),
            # A message may quote a user's text, which need not be valid Unicode.
            detail=str(error).encode(errors="backslashreplace").decode(),
            code=code,
        )


class Page(Result, Generic[Item]):
    """Part of a list, newest first."""

    items: list[Item]
    total: int
    offset: int
    limit: int


class Stored(Result):
    """What every stored object has."""

    id: str = Field(description="A hash of the content, whatever file it came from.")
    upload_id: str | None = Field(
        None, description="Stands for `id` anywhere, and gives a job this file's `name` and `warnings`."
    )
    name: str | None = None
    created_at: datetime
    warnings: list[str] = Field(default_factory=list)


class VariableDetails(Result):
    name: str
    kind: Kind
    labels: list[Label] = Field(default_factory=list)
    hashed: bool = Field(False, description="The labels stand for hashes that could not be resolved.")


class CircuitDetails(Stored):
    variables: list[VariableDetails]
    nodes: int
    edges: int
    properties: Properties


class DatasetDetails(Stored):
    columns: list[VariableDetails]
    rows: int
    row_rate: float | None = Field(None, description="Rows a second, if it was made of a recording.")


class RegressionCircuitDetails(Stored):
    variables: list[VariableDetails]
    nodes: int
    outputs: int = Field(description="How many scores it gives for a row.")


class StoredFile(Result):
    id: str
    kind: str = Field(
        description="`circuit`, `dataset`, `regression-circuit`, or the `digest` of a version's log."
    )
    name: str | None = None
    created_at: datetime
    bytes: int
    versions: list[str] = Field(description="Those that hold it, such as `arm@3`.")


class Usage(Result):
    """What takes the room, in bytes."""

    bytes: int
    models: dict[str, int] = Field(description="The largest first. A file that two models hold counts for both.")
    unused_bytes: int = Field(description="Of the files that no version holds.")
    files: list[StoredFile] = Field(description="The largest first.")
    total: int = Field(description="How many files the list has without its `limit`.")


class JobFile(Result):
    """A job's input, as it was called and read for that job."""

    id: str
    kind: str = Field(description="`circuit`, `dataset` or `regression-circuit`.")
    name: str | None = None
    warnings: list[str] = Field(default_factory=list)


class Job(Result, Generic[Item]):
    id: str
    kind: str
    status: JobStatus
    progress: float = Field(description="From 0 to 1.")
    result: Item | None = Field(None, description="The answer; before the end, the best one so far, if any.")
    error: Problem | None = None
    cached: bool = Field(False, description="An earlier job had computed the result.")
    request: dict[str, Any] | None = Field(None, description="What was asked, unless that is over 16 KiB.")
    inputs: list[str] = Field(description="The ids of the circuits and datasets that the job reads.")
    files: dict[str, JobFile] = Field(
        default_factory=dict, description="The inputs by their place in the request, such as `p` or `circuits[0]`."
    )
    seconds: float = Field(description="Computing time so far, summed over all workers.")
    slices: int = Field(description="The steps of work that are saved.")
    lost_slices: int = Field(description="The steps that were done again, because their worker went silent.")
    created_at: datetime
    started_at: datetime | None = None
    finished_at: datetime | None = None
    expires_at: datetime | None = None

    @property
    def finished(self) -> bool:
        return self.status not in ("queued", "running")


class Access(Result):
    read_only: bool = Field(
        description="The key may look and query, but store, delete, promote or cancel nothing."
    )


class Health(Result):
    status: Literal["alive"] = "alive"


class Readiness(Result):
    status: Literal["ready"] = "ready"
    version: str
    workers: int = Field(description="The worker processes that are connected. Jobs wait while there is none.")
