"""The names that the docs and OpenAPI promise. `python -m tests.public_names` adds today's."""

import importlib
import inspect
import pkgutil
import re
from collections import defaultdict
from pathlib import Path

import pydantic
import typer.main

from pcdist_app.api.application import described_app
from pcdist_app.cli import cli
from pcdist_app.settings import Settings

PROMISES = Path(__file__).parent / "fixtures" / "public_names.txt"
"""Each line is a place, a colon, and the names in that place."""
MODULES = {
    "pcdist.errors": ["InvalidInput", "PcdistError"],
    "pcdist.client.errors": ["NotFound", "ServiceError"],
    "pcdist.examples": ["path"],
    "pcdist.computation": ["Computation", "run"],
    "pcdist.distance.comparable": ["comparable"],
    "pcdist.distance.partition.computation": ["Partition"],
    "pcdist.distance.options": ["ComparisonOptions"],
    "pcdist.distance.monte_carlo.models": ["Estimator"],
    "pcdist.learn.learners": ["learning"],
    "pcdist.formats.limits": ["Limits"],
}
"""What the manual of 0.1.0 showed beyond `pcdist` and `pcdist.client`."""


def promised():
    lines = (line.split(": ") for line in PROMISES.read_text().splitlines())
    return {(place, name) for place, names in lines for name in names.split()}


def current():
    settings = (("settings", f"PCDIST_{name.upper()}") for name in Settings.model_fields)
    commands = _of_command("$ pcdist", typer.main.get_command(cli))
    inner = (
        (module, name)
        for module, names in MODULES.items()
        for name in names
        if hasattr(importlib.import_module(module), name)
    )
    return {*_of_routes(), *commands, *settings, *inner, *_of_module("pcdist"), *_of_module("pcdist.client")}


def documented(names, root=PROMISES.parents[2]):
    """A Python member or parameter is a promise only if the manual shows it as code. A result's field is."""
    pages = [root / "README.md", root / "CHANGELOG.md", *root.glob("docs/*.md")]
    manual = "\n".join(page.read_text() for page in pages)
    code = " ".join(text for _, text in re.findall(r"(`+)(.*?)\1", manual, re.DOTALL))
    words = set(re.findall(r"\w+", code))

    def is_promise(place, name):
        if not place.startswith("pcdist.") or place in ("pcdist.client", *MODULES):
            return True
        owner = pkgutil.resolve_name(place.removesuffix("()"))
        if name in getattr(owner, "model_fields", ()):
            return True
        owner_name = re.findall(r"\w+", place)[-1]
        if place.endswith("()") and inspect.isclass(owner) and f"{owner_name}(" not in code:
            return False
        return {name, owner_name} <= words

    return {each for each in names if is_promise(*each)}


def _of_routes():
    document = described_app().openapi()
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            route = f"{path} {method.upper()}"
            yield path, method.upper()
            yield from ((f"{route} {each['in']}", each["name"]) for each in operation.get("parameters", ()))
            bodies = [("request", operation.get("requestBody", {}))]
            bodies += [("reply", reply) for status, reply in operation["responses"].items() if status[0] == "2"]
            for role, body in bodies:
                for content in body.get("content", {}).values():
                    yield from _of_schema(f"{route} {role}", content.get("schema", {}), document["components"])
    yield from _of_schema("problem", document["components"]["schemas"]["Problem"], document["components"])


def _of_schema(place, schema, components, above=()):
    """Fields go by their place in the JSON, since the names of schemas are no promise."""
    if (name := schema.get("$ref", "").rpartition("/")[2]) and name not in above:
        yield from _of_schema(place, components["schemas"][name], components, (*above, name))
    for field, inner in schema.get("properties", {}).items():
        yield place, field
        yield from _of_schema(f"{place}.{field}", inner, components, above)
    for inner in [*schema.get("anyOf", ()), *schema.get("oneOf", ()), schema.get("items")]:
        if inner:
            yield from _of_schema(place, inner, components, above)


def _of_command(place, command):
    command = command.full() if hasattr(command, "full") else command
    yield from (
        (place, flag) for each in command.params for flag in each.opts + each.secondary_opts if "-" in flag
    )
    for name, inner in getattr(command, "commands", {}).items():
        if not inner.hidden:
            yield place, name
            yield from _of_command(f"{place} {name}", inner)


def _of_module(name):
    module = importlib.import_module(name)
    for public in module.__all__:
        yield name, public
        yield from _of_object(f"{name}.{public}", getattr(module, public))


def _of_object(place, value):
    """The parameters of a function, and the fields and methods that a class has from our own code."""
    if inspect.isfunction(value) or inspect.ismethod(value):
        yield from ((f"{place}()", name) for name in _parameters(value))
    elif inspect.isclass(value):
        ours = [base for base in value.__mro__ if base.__module__.startswith("pcdist")]
        members = {name for base in ours for name in [*vars(base), *inspect.get_annotations(base)]}
        if "__init__" in members:
            yield from _of_object(place, value.__init__)
        for name in members - {*dir(pydantic.BaseModel)}:
            if not name.startswith("_"):
                yield place, name
                yield from _of_object(f"{place}.{name}", getattr(value, name, None))


def _parameters(function):
    for each in inspect.signature(function).parameters.values():
        if each.name != "self" and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            yield each.name


if __name__ == "__main__":
    places = defaultdict(list)
    for place, name in sorted(promised() | documented(current())):
        places[place].append(name)
    PROMISES.write_text("".join(f"{place}: {' '.join(names)}\n" for place, names in places.items()))
