"""What a caller can say about a table. None of it is needed unless a message asks for it."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Literal, Self

from pydantic import Field, PositiveInt, create_model, field_validator

from pcdist.circuit.variables import Kind
from pcdist.errors import InvalidInput, InvalidTable
from pcdist.runtime.base_models import Options

TableFormat = Literal["csv", "parquet"]
"""What a table can be written as."""


class TableOptions(Options):
    kinds: dict[str, Kind] = Field(default_factory=dict, description="Kinds by column name, over those inferred.")
    drop: list[str] = Field(default_factory=list, description="Columns to leave out, where the table has them.")
    drop_missing: bool = Field(False, description="Leave out rows with a missing or infinite cell.")
    header: bool | None = Field(None, description="Whether a row names the columns. If none does: x1, x2, …")
    separator: Literal[",", ";", "\t", "|", " "] | None = Field(None, description="What stands between cells.")
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark.")
    skip_lines: list[PositiveInt] = Field(
        default_factory=list, description="Lines of a text file to leave out, counted from 1."
    )
    encoding: Literal["utf-8", "utf-16", "cp1252", "latin-1"] = Field(
        "utf-8", description="Of a text file that is neither UTF-8 nor UTF-16."
    )
    sheet: str | None = Field(None, description="The name of a workbook's sheet, if several hold a table.")
    topics: list[str] = Field(default_factory=list, description="Of a recording, by patterns such as /arm/*.")
    rate: float | None = Field(
        None, gt=0, le=1e9, description="A recording's rows a second. By default, the median of its topics' rates."
    )
    definitions: str | None = Field(
        None, description="A folder of .msg files, for a bag without them. It is read here, never by a service."
    )

    @field_validator("definitions", mode="before")
    @classmethod
    def _as_text(cls, folder: Any) -> Any:
        return os.fspath(folder) if isinstance(folder, os.PathLike) else folder

    def for_reading(self, kinds: Mapping[str, Kind]) -> "TableOptions":
        """Without a subclass's options. `kinds` hold for the columns that no option names."""
        own = {name: getattr(self, name) for name in TableOptions.model_fields}
        return TableOptions(**own | {"kinds": {**kinds, **self.kinds}})

    def before(self, rename: Mapping[str, str] | None) -> Self:
        """For a table whose columns are yet to get the names that `kinds` uses."""
        return self.model_copy(update={"kinds": kinds_before(rename, self.kinds)})

    def paced(self, row_rate: float | None) -> Self:
        """For what is set beside a table with this rate of rows: the first recording sets the rate of all.

        A fault can change the rate that a recording would get alone, and all its columns would then seem to move.
        """
        return self.model_copy(update={"rate": self.rate or row_rate})


DEFAULT_TABLE_OPTIONS = TableOptions()
_HOW_SAVED = re.compile("`(header|separator|decimal|skip_lines|encoding|sheet)`")

_for_one_side: dict[str, Any] = {
    f"{side}_{name}": (field.annotation | None, Field(None, description=f"`{name}` for {side} alone."))  # type: ignore[operator]
    for side in "pq"
    for name, field in TableOptions.model_fields.items()
}


class SideOptions(create_model("OneSide", __base__=TableOptions, **_for_one_side)):  # type: ignore[misc]
    """Each option for both tables, or as `p_encoding` for one. Its `kinds` and `drop` add to those of both."""

    def of(
        self, side: str, kinds: Mapping[str, Kind] | None = None, rename: Mapping[str, str] | None = None
    ) -> TableOptions:
        """`kinds` hold for the columns that no option names. They are by p's names, which `rename` gives to q."""
        kinds = kinds_before(rename if side == "q" else None, kinds or {})
        both = {name: getattr(self, name) for name in TableOptions.model_fields}
        own = {name: value for name in both if (value := getattr(self, f"{side}_{name}")) is not None}
        added = {
            "kinds": {**kinds, **both["kinds"], **own.get("kinds", {})},
            "drop": [*both["drop"], *own.get("drop", ())],
        }
        return TableOptions.checked(**both | own | added)

    def check_stored(self, side: str) -> None:
        """A stored dataset was read when it was uploaded, so an option for its side would do nothing."""
        for name in TableOptions.model_fields:
            if getattr(self, f"{side}_{name}") is not None:
                raise InvalidInput(
                    f"`{side}_{name}` is for a file, but {side} is stored. Upload it with `{name}`."
                )


def kinds_before(rename: Mapping[str, str] | None, kinds: Mapping[str, Kind]) -> dict[str, Kind]:
    """The same kinds, by the names that the columns have before they are renamed."""
    old = {new: old for old, new in (rename or {}).items()}
    return {old.get(name, name): kind for name, kind in kinds.items()}


@contextmanager
def naming_side(side: str) -> Iterator[None]:
    """An error's cure is for this side alone: the other file may be saved in another way."""
    try:
        yield
    except InvalidTable as error:
        error.args = (_HOW_SAVED.sub(rf"`{side}_\1`", str(error)),)
        raise
