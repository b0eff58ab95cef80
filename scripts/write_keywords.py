"""Prints pcdist/keywords.py: for each `keywords.NAME` in the library, the fields of the options called NAME."""

import re
import sys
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


def keywords() -> str:
    sources = "".join(path.read_text("utf-8") for path in Path(pcdist.__file__).parent.rglob("*.py"))
    modules = [vars(module) for name, module in sorted(sys.modules.items()) if re.match(r"pcdist\.(?!keyw)", name)]
    uses = re.findall(r"def \w+\(([^()]*)Unpack\[keywords\.(\w+)\]", sources)
    names = sorted({name for _, name in uses})
    models = {name: next(module[name] for module in modules if name in module) for name in names}
    text = HEAD
    for name, model in sorted(models.items(), key=lambda item: len(getattr(item[1], "__mro__", ()))):
        above = [each for each in getattr(model, "__mro__", ())[1:] if each in models.values()]
        bases: list[type[Options]] = [a for a in above if not any(issubclass(b, a) for b in above if b is not a)]
        inherited = {field for base in bases for field in base.model_fields}
        # A function may take an option by position too, and then names it itself.
        inherited |= {key for before, used in uses if used == name for key in re.findall(r"(\w+): ", before)}
        own = {key: field for key, field in declared_fields(model).items() if key not in inherited}
        lines = [f"{key}: {spelt(field.annotation)}" for key, field in own.items()] or ["pass"]
        text += f"\n\nclass {name}({', '.join(base.__name__ for base in bases) or 'TypedDict'}, total=False):\n"
        text += "".join(f"    {line}\n" for line in lines)
    return text


if __name__ == "__main__":
    print(keywords(), end="")
