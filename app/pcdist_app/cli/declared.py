"""Makes a flag of each field of a class of options, so that a new option needs no line in the command."""

import inspect
import math
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from types import UnionType
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin

import typer

from pcdist_app.cli import typed_text

Typed = dict[str, Any]
"""The options that were typed, and no others."""

_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " "}


class Flag(NamedTuple):
    name: str
    type: Any
    metavar: str | None
    parse: Callable[[Any], Any] = lambda value: value
    hint: str = ""


def _kinds(texts: list[str]) -> dict[str, str]:
    return {name: kind.lower() for name, kind in typed_text.assignments(texts, "--kind")}


def _new_names(texts: list[str]) -> Any:
    if len(texts) == 1 and texts[0].startswith("{"):
        return typed_text.value(texts[0], "--rename")
    pairs = [pair for text in texts for pair in (text.split(",") if text.count("=") > 1 else [text])]
    return dict(typed_text.assignments(pairs, "--rename"))


_OWN_SPELLING = {
    "given": Flag("--given", list[str], "CONDITION", typed_text.event, "As grasp=top, x=0.2..0.4, or JSON."),
    "kinds": Flag("--kind", list[str], "NAME=KIND", _kinds, "continuous, integer or symbolic."),
    "rename": Flag("--rename", list[str], "OLD=NEW", _new_names, "As spd=speed, or JSON."),
    "separator": Flag(
        "--separator", str, "SIGN", lambda s: _SEPARATORS.get(s.lower(), s), "One of , ; | tab space."
    ),
    "time_limit": Flag("--time-limit", float, "SECONDS", lambda seconds: None if seconds == math.inf else seconds),
}
_OWN_SPELLING |= {
    f"{side}_{name}": _OWN_SPELLING[name]._replace(name=f"--{side}{_OWN_SPELLING[name].name[1:]}", hint="")
    for side in "pq"
    for name in ("kinds", "separator")
}


@dataclass(frozen=True)
class Declared:
    options: str
    """Where the class is, as module:name."""
    panel: str | None = None
    only: tuple[str, ...] = ()

    def spread(self, flags: dict[str, inspect.Parameter]) -> Callable[[Typed], Typed]:
        """Adds the flags that the command does not have yet, and gives what reads their values."""
        from pcdist.runtime.base_models import declared_fields

        own = {}
        for name, field in declared_fields(pkgutil.resolve_name(self.options)).items():
            if name in flags or (self.only and name not in self.only):
                continue
            flag = own[name] = _OWN_SPELLING.get(name) or _flag(name.replace("_", "-"), field.annotation)
            shown = type(field.default) in (int, float, str) and str(field.default)
            help = f"{field.description or ''} {flag.hint}".strip().replace(" or null", " or inf")
            option = typer.Option(
                flag.name, help=help, metavar=flag.metavar, rich_help_panel=self.panel, show_default=shown
            )
            annotation = Annotated[flag.type | None, option]  # type: ignore[name-defined]
            flags[name] = inspect.Parameter(
                name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
            )
        return lambda typed: {
            name: flag.parse(typed[name]) for name, flag in own.items() if typed[name] is not None
        }


def _flag(word: str, annotation: Any) -> Flag:
    name, optional = f"--{word}", get_origin(annotation) in (Union, UnionType)
    kind = get_args(annotation)[0] if optional else annotation
    kind = get_args(kind)[0] if get_origin(kind) is Annotated else kind
    if kind is bool:
        return Flag(f"{name}/--no-{word}" if optional else name, bool, None)
    if kind in (int, float, str):
        return Flag(name, kind, "NAME" if kind is str else "N")
    if get_origin(kind) is Literal:
        return Flag(name, str, "CHOICE", str.lower, f"One of {' '.join(get_args(kind))}")
    if get_origin(kind) is list:
        return Flag(name, list[str], "A,B,…", partial(typed_text.names, option=name))
    return Flag(name, str, "JSON", partial(typed_text.value, option=name))
