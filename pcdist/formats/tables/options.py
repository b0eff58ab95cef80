"""What a caller can say about a table. None of it is needed unless a message asks for it."""

from typing import Literal

from pydantic import Field, PositiveInt

from pcdist.circuit.variables import Kind
from pcdist.runtime.base_models import Options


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
    encoding: Literal["utf-8", "utf-16", "cp1252", "latin-1"] = Field("utf-8", description="Of a text file.")


DEFAULT_TABLE_OPTIONS = TableOptions()
