"""From what is typed after an option to the values that the library takes."""

import json
import re
from pathlib import Path
from typing import Any

from pcdist.errors import InvalidInput

_NUMBER = r"[-+]?(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?"


def json_or_file(text: str | None, option: str) -> Any:
    """JSON as it is typed, or the path of a file of it."""
    if text is None:
        return None
    return _parsed(text if _is_json(text) else Path(text).read_bytes(), option)


def names(texts: list[str] | None, option: str) -> list[str] | None:
    """Each text has names between commas, or is a JSON list."""
    if not texts:
        return None
    lists = [_parsed(text, option) if text.startswith('["') else text.split(",") for text in texts]
    return [str(name).strip() for each in lists for name in each]


def assignments(texts: list[str] | None, option: str) -> list[tuple[str, str]]:
    pairs = [text.partition("=") for text in texts or ()]
    for name, sign, _ in pairs:
        if not sign:
            raise InvalidInput(f"{option} takes NAME=VALUE, but {name!r} has no `=`.")
    return [(name.strip(), text.strip()) for name, _, text in pairs]


def value(text: str, option: str) -> Any:
    """A number, true or false, JSON in quotes or brackets, or else the text itself."""
    if re.fullmatch(_NUMBER, text):
        return int(text) if re.fullmatch(r"[-+]?\d{1,18}", text) else float(text)
    if text.startswith('"') or _is_json(text):
        return _parsed(text, option)
    return {"true": True, "false": False}.get(text.lower(), text)


def event(texts: list[str] | None) -> Any:
    """One event in JSON, or conditions that all hold. Those on one variable are alternatives."""
    if not texts:
        return None
    if len(texts) == 1 and _is_json(texts[0]):
        return _parsed(texts[0], "--given")
    choices: dict[str, list[Any]] = {}
    for name, text in assignments(texts, "--given"):
        choices.setdefault(name, []).append(_condition(text))
    return {name: each[0] if len(each) == 1 else each for name, each in choices.items()}


def _condition(text: str) -> Any:
    if ends := re.fullmatch(rf"({_NUMBER})?\s*\.\.\s*({_NUMBER})?", text):
        return {key: float(end) for key, end in zip(("min", "max"), ends.groups(), strict=True) if end}
    return value(text, "--given")


def _is_json(text: str) -> bool:
    return text.lstrip().startswith(("{", "["))


def _parsed(text: str | bytes, option: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"{option} is no valid JSON: {error}.") from None
