"""The flags that several commands share, and how a command gets them.

A parameter whose type is a dataclass stands for its fields. One that is `Declared` stands for a class of options,
which says what its flags are called, what they mean and what their defaults are.
"""

import dataclasses
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from pcdist_app.cli import typed_text
from pcdist_app.cli.declared import Declared, Typed

if TYPE_CHECKING:
    from pcdist.client import Client
    from pcdist.formats.tables.options import SideOptions, TableOptions
    from pcdist.learn.options import LearnerOptions

LEARNING, SERVICE = "Learning", "Service"


def option(panel: str | None, help: str, metavar: str | None = None, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, rich_help_panel=panel, **more)


AsJson = Annotated[bool, option(None, "Print JSON, for programs.", None, "--json")]
LabelHashes = Annotated[
    str | None, option(None, "For labels that probabilistic-model saved as hashes.", "JSON|FILE")
]
Limit = Annotated[int, option(None, "The most to show.", "N")]
Offset = Annotated[int, option(None, "How many to skip.", "N")]
ScopeFlags = Annotated[Typed, Declared("pcdist.distance.options:ScopeOptions", "What is compared")]
_COMMON_SETTINGS = ("min_samples_per_leaf", "min_samples_per_quantile", "max_splits")


@dataclass
class TableFlags:
    typed: Annotated[Typed, Declared("pcdist.formats.tables.options:TableOptions", "Reading tables")]

    def options(self) -> "TableOptions":
        from pcdist.formats.tables.options import TableOptions

        return TableOptions.checked(**self.typed)


@dataclass
class SideTableFlags:
    both: Annotated[Typed, Declared("pcdist.formats.tables.options:TableOptions", "Reading tables")]
    one: Annotated[Typed, Declared("pcdist.formats.tables.options:SideOptions", "Reading one of the tables")]

    def options(self) -> "SideOptions":
        from pcdist.formats.tables.options import SideOptions

        return SideOptions.checked(**self.both, **self.one)


@dataclass(kw_only=True)
class LearnerFlags:
    learner: Annotated[
        str | None,
        option(
            LEARNING,
            "jpt, nyga, gaussian_mixture, chow_liu, strudel or strudel_mixture.",
            "KIND",
            show_default="jpt",
        ),
    ] = None
    common: Annotated[Typed, Declared("pcdist.learn.options:LearnerOptions", LEARNING, only=_COMMON_SETTINGS)]
    learner_option: Annotated[
        list[str] | None, option(LEARNING, "Any other setting, such as max_depth=3.", "NAME=VALUE")
    ] = None

    def options(self) -> "LearnerOptions | None":
        """None if nothing was typed, since the commands differ in their default."""
        from pcdist.learn.options import learner_options

        others = typed_text.assignments(self.learner_option, "--learner-option")
        settings = {name.replace("-", "_"): typed_text.value(text, "--learner-option") for name, text in others}
        settings |= self.common | ({"kind": self.learner.lower().replace("-", "_")} if self.learner else {})
        return learner_options(settings) if settings else None


@dataclass
class ServiceFlags:
    url: Annotated[str | None, option(SERVICE, "The address of a `pcdist serve`.", "URL", "--url")] = None
    api_key: Annotated[str | None, option(SERVICE, "Better set as PCDIST_API_KEY.", "KEY")] = None

    def is_needed(self, *sides: Path) -> bool:
        from pcdist.client.sources import names_version

        return self.url is not None or any(map(names_version, sides))

    def client(self) -> "Client":
        from pcdist.client import Client

        return Client(self.url, api_key=self.api_key)


def _flattened(command: Callable[..., None]) -> Callable[..., None]:
    """The command as typer needs it, with one parameter for each flag."""
    flags: dict[str, inspect.Parameter] = {}
    call = _spread(command, flags)

    @wraps(command)
    def flat(**values: Any) -> None:
        call(values)

    flat.__signature__ = inspect.Signature(list(flags.values()))  # type: ignore[attr-defined]
    flat.__annotations__ = {name: each.annotation for name, each in flags.items()}
    return flat


def _spread(function: Callable[..., Any], flags: dict[str, inspect.Parameter]) -> Callable[[Typed], Any]:
    """Adds the function's flags to `flags`, and gives what calls it with their values."""
    groups: dict[str, Callable[[Typed], Any]] = {}
    parameters = inspect.signature(function).parameters
    for name, each in parameters.items():
        if dataclasses.is_dataclass(each.annotation):
            groups[name] = _spread(each.annotation, flags)  # type: ignore[arg-type]
        elif isinstance(declared := getattr(each.annotation, "__metadata__", [None])[0], Declared):
            groups[name] = declared.spread(flags)
        else:
            flags[name] = each.replace(kind=each.KEYWORD_ONLY)
    return lambda values: function(
        **{name: groups[name](values) if name in groups else values[name] for name in parameters}
    )


def add_command(cli: typer.Typer, command: Callable[..., None], name: str | None = None) -> None:
    """Its flags are made only once it is chosen, since their declarations import pydantic and NumPy."""

    class Deferred(TyperCommand):
        def full(self) -> Any:
            single = typer.Typer(add_completion=False)
            single.command(self.name)(_flattened(command))
            return typer.main.get_command(single)

        def make_context(self, *arguments: Any, **more: Any) -> Any:
            return self.full().make_context(*arguments, **more)

    cli.command(name or command.__name__, cls=Deferred, help=inspect.getdoc(command))(lambda: None)
