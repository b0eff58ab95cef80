"""The options that several commands share. A parameter whose type is one of these groups stands for its fields."""

import dataclasses
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pcdist.protocol.omission import without_none
from pcdist_app.cli import typed_text

if TYPE_CHECKING:
    from pcdist.client import Client
    from pcdist.formats.tables.options import TableOptions
    from pcdist.learn.options import LearnerOptions

TABLES, LEARNING, SCOPE, SERVICE = "Reading tables", "Learning", "What is compared", "Service"
_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " "}


def option(panel: str | None, help: str, metavar: str | None = None, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, rich_help_panel=panel, **more)


AsJson = Annotated[bool, option(None, "Print JSON, for programs.", None, "--json")]
LabelHashes = Annotated[
    str | None, option(None, "For labels that probabilistic-model saved as hashes.", "JSON|FILE")
]


@dataclass
class TableFlags:
    kind: Annotated[
        list[str] | None, option(TABLES, "A column's kind: continuous, integer or symbolic.", "NAME=KIND")
    ] = None
    drop: Annotated[list[str] | None, option(TABLES, "Columns to leave out.", "NAMES")] = None
    drop_missing: Annotated[
        bool, option(TABLES, "Leave out rows with a missing or infinite cell.", None, "--drop-missing")
    ] = False
    header: Annotated[
        bool | None, option(TABLES, "Whether a row names the columns.", None, "--header/--no-header")
    ] = None
    separator: Annotated[str | None, option(TABLES, "One of , ; | tab space.", "SIGN")] = None
    decimal: Annotated[str | None, option(TABLES, "The decimal mark: . or ,", "SIGN")] = None
    skip_lines: Annotated[list[str] | None, option(TABLES, "Lines to leave out, from 1.", "NUMBERS")] = None
    encoding: Annotated[str | None, option(TABLES, "utf-8, utf-16, cp1252 or latin-1.", "NAME")] = None

    def options(self) -> "TableOptions":
        from pcdist.formats.tables.options import TableOptions

        return TableOptions.checked(
            **without_none(
                kinds={name: kind.lower() for name, kind in typed_text.assignments(self.kind, "--kind")},
                drop=typed_text.names(self.drop, "--drop"),
                drop_missing=self.drop_missing,
                header=self.header,
                separator=self.separator and _SEPARATORS.get(self.separator.lower(), self.separator),
                decimal=self.decimal,
                skip_lines=typed_text.names(self.skip_lines, "--skip-lines"),
                encoding=self.encoding and self.encoding.lower(),
            )
        )


@dataclass
class LearnerFlags:
    learner: Annotated[
        str | None,
        option(LEARNING, "jpt, nyga, chow_liu, strudel or strudel_mixture.", "KIND", show_default="jpt"),
    ] = None
    min_samples_per_leaf: Annotated[
        float | None, option(LEARNING, "jpt: a count or, below 1, a share of the rows.", "N")
    ] = None
    min_samples_per_quantile: Annotated[
        int | None, option(LEARNING, "jpt, nyga: the fewest rows in a quantile.", "N")
    ] = None
    max_splits: Annotated[int | None, option(LEARNING, "strudel: the most splits.", "N")] = None
    learner_option: Annotated[
        list[str] | None, option(LEARNING, "Any other setting, such as max_depth=3.", "NAME=VALUE")
    ] = None

    def options(self) -> "LearnerOptions | None":
        """None if nothing was typed, since the commands differ in their default."""
        from pcdist.learn.options import learner_options

        others = typed_text.assignments(self.learner_option, "--learner-option")
        settings = {name.replace("-", "_"): typed_text.value(text, "--learner-option") for name, text in others}
        settings |= without_none(
            kind=self.learner and self.learner.lower().replace("-", "_"),
            min_samples_per_leaf=self.min_samples_per_leaf,
            min_samples_per_quantile=self.min_samples_per_quantile,
            max_splits=self.max_splits,
        )
        return learner_options(settings) if settings else None


@dataclass
class ScopeFlags:
    variables: Annotated[list[str] | None, option(SCOPE, "Only these, between commas.", "NAMES")] = None
    given: Annotated[
        list[str] | None, option(SCOPE, "Only where this holds: grasp=top, x=0.2..0.4, or JSON.", "CONDITION")
    ] = None

    def options(self) -> dict[str, Any]:
        variables = typed_text.names(self.variables, "--variables")
        return without_none(variables=variables, given=typed_text.event(self.given))


@dataclass
class ServiceFlags:
    url: Annotated[str | None, option(SERVICE, "The address of a `pcdist serve`.", "URL", "--url")] = None
    api_key: Annotated[str | None, option(SERVICE, "Better set as PCDIST_API_KEY.", "KEY")] = None

    def client(self) -> "Client":
        from pcdist.client import Client

        return Client(self.url, api_key=self.api_key)


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """The command as typer needs it, with one parameter for each field of each group."""
    parameters = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: each.annotation for name, each in parameters.items() if dataclasses.is_dataclass(each.annotation)
    }

    @wraps(command)
    def flat(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{field.name: values.pop(field.name) for field in dataclasses.fields(group)})
        command(**values)

    spread = [
        each.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name, parameter in parameters.items()
        for each in (inspect.signature(groups[name]).parameters.values() if name in groups else [parameter])
    ]
    flat.__signature__ = inspect.Signature(spread)  # type: ignore[attr-defined]
    flat.__annotations__ = {each.name: each.annotation for each in spread}
    return flat
