"""Prints pcdist/keywords.py: for each `keywords.NAMEDict` in the library, the fields of the options NAME."""

import re
import sys
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import pcdist.protocol.history
import pcdist.protocol.requests
from pcdist.runtime.base_models import Options, declared_fields

HEAD = '''"""The options' names and types, for editors and type checkers. `make generated` writes this file."""

from typing import Any, Literal, TypedDict
'''


def spelt(annotation: Any) -> str:
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return spelt(parts[0])
    if origin is Literal:
        return f"Literal[{', '.join(map(repr, parts))}]".replace("'", '"')
    if origin in (Union, UnionType):
        choices = list(map(spelt, parts))
        return "Any" if "Any" in choices else " | ".join(choices)
    if origin:
        return f"{origin.__name__}[{', '.join(map(spelt, parts))}]"
    if annotation is NoneType:
        return "None"
    return annotation.__name__ if annotation.__module__ == "builtins" else "Any"


def used_options() -> dict[str, set[str]]:
    """Each NAME, and the options that some function takes by position too, and so names itself."""
    sources = "".join(path.read_text("utf-8") for path in Path(pcdist.__file__).parent.rglob("*.py"))
    used = defaultdict(set)
    for parameters, name in re.findall(r"def \w+\(([^()]*)Unpack\[keywords\.(\w+)Dict\]", sources):
        used[name].update(re.findall(r"(\w+): ", parameters))
    return used


def options_called(name: str) -> type[Options]:
    modules = (module for path, module in sorted(sys.modules.items()) if path.startswith("pcdist."))
    return next(vars(module)[name] for module in modules if name in vars(module))


def ancestors(model: Any) -> tuple[type, ...]:
    """A union, such as that of the learners' options, has none."""
    return model.__mro__[1:] if isinstance(model, type) else ()


def nearest_bases(model: type[Options], among: Collection[type[Options]]) -> list[type[Options]]:
    above = [each for each in ancestors(model) if each in among]
    return [base for base in above if not any(base in ancestors(other) for other in above)]


def keywords() -> str:
    used = used_options()
    models = {name: options_called(name) for name in sorted(used)}
    text = HEAD
    # A base has the shorter ancestry, and so comes first.
    for name, model in sorted(models.items(), key=lambda item: len(ancestors(item[1]))):
        bases = nearest_bases(model, models.values())
        left_out = used[name] | {field for base in bases for field in base.model_fields}
        own = {key: field for key, field in declared_fields(model).items() if key not in left_out}
        lines = [f"{key}: {spelt(field.annotation)}" for key, field in own.items()] or ["pass"]
        parents = ", ".join(f"{base.__name__}Dict" for base in bases) or "TypedDict"
        text += f"\n\nclass {name}Dict({parents}, total=False):\n"
        text += "".join(f"    {line}\n" for line in lines)
    return text


if __name__ == "__main__":
    print(keywords(), end="")
