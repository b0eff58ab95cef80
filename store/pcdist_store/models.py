"""Named models, their versions and aliases. The rules are in lua/models.lua."""

import json
from collections.abc import Iterable
from datetime import UTC, datetime
from itertools import chain
from typing import Any

from pydantic_core import to_json
from redis import Redis

from pcdist.client.errors import AliasMoved, InUse, NotFound
from pcdist.errors import InvalidInput
from pcdist.protocol.history import (
    NONE,
    PREVIOUS,
    Baseline,
    Check,
    Model,
    ModelSettings,
    Move,
    PushRequest,
    Timeline,
    Version,
    checked_alias,
    checked_model,
    checked_version,
)
from pcdist.protocol.resources import Page
from pcdist_store.scripts import Script
from pcdist_store.shelf import plain_id


class Models:
    def __init__(self, redis: Redis) -> None:
        self._script = Script(redis, "jobs", "models")

    def add(
        self, job: str, push: PushRequest, check: Check | None, *, name: str | None, files: Iterable[str]
    ) -> None:
        """Make the version and end its job in one step. `files` are the keys of the objects that it holds."""
        entry = {"name": name, "created_at": datetime.now(UTC)}
        ids = {"circuit": push.circuit, "dataset": push.dataset}
        record = entry | {part: id and plain_id(id) for part, id in ids.items()}
        record |= {"model": push.model, "job": job, "promote": push.promote}
        night = entry | (_brief(check) if check else {})
        encoded = map(to_json, (_orders(push, check, files), record, night, check))
        self._script("add", job, push.model, *encoded, _alarm(push.model, check))

    def files(self, reference: str) -> Baseline:
        """Those of NAME@VERSION."""
        name, _, which = reference.partition("@")
        if (found := self._call("resolve", name, checked_version(which))) is None:
            raise self._absent(name, which)
        number, filed, *ids = found
        if not filed:
            raise NotFound(_dropped(name, number))
        job, circuit, dataset = (id.decode() or None for id in ids)
        return Baseline(version=int(number), job=job, circuit=circuit, dataset=dataset)

    def id_of(self, kind: str, reference: str) -> str:
        """The id of the circuit or the dataset of NAME@VERSION."""
        if (id := getattr(self.files(reference), kind, None)) is None:
            cure = " Push a circuit with its log, or name a `learner`." if kind == "circuit" else ""
            raise InvalidInput(f"{reference} has no {kind}.{cure}")
        return id

    def get(self, name: str) -> Model:
        if (found := self._call("model", name)) is None:
            raise NotFound(f"There is no model {name!r}. Its first push makes it.")
        return _model(name, *found)

    def page(self, offset: int, limit: int) -> Page[Model]:
        total, found = self._script("models", offset, limit)
        items = [_model(name.decode(), *fields) for name, fields in found]
        return Page(items=items, total=total, offset=offset, limit=limit)

    def version(self, name: str, which: str) -> Version:
        if (found := self._call("version", name, checked_version(which))) is None:
            raise self._absent(name, which)
        return Version.model_validate_json(found)

    def versions(self, name: str, offset: int, limit: int) -> Page[Version]:
        return Page[Version](**self._paged("versions", name, offset, limit))

    def moves(self, name: str, offset: int, limit: int) -> Page[Move]:
        return Page[Move](**self._paged("moves", name, offset, limit))

    def timeline(self, name: str, offset: int, limit: int) -> Timeline:
        self.get(name)
        return Timeline.model_validate_json(self._call("timeline", name, offset, limit))

    def configure(self, name: str, settings: ModelSettings) -> Model:
        given = settings.model_dump(exclude_unset=True)
        self._call("configure", name, *map(_word, chain.from_iterable(given.items())))
        return self.get(name)

    def move(self, name: str, alias: str, which: int | str, expected: int | None) -> Model:
        self._change("move", name, checked_alias(alias), which, _word(expected))
        return self.get(name)

    def delete_alias(self, name: str, alias: str, expected: int | None = None) -> None:
        self._change("remove_alias", name, checked_alias(alias), _word(expected))

    def delete_version(self, name: str, which: str) -> None:
        self._change("remove_version", name, checked_version(which))

    def delete(self, name: str) -> None:
        self._change("remove_model", name)

    def _call(self, command: str, name: str, *arguments: str | float) -> Any:
        return self._script(command, checked_model(name), *arguments)

    def _paged(self, command: str, name: str, offset: int, limit: int) -> dict[str, Any]:
        self.get(name)
        total, items = self._call(command, name, offset, limit)
        return {"items": json.loads(items), "total": total, "offset": offset, "limit": limit}

    def _change(self, command: str, name: str, *arguments: str | float) -> None:
        match [word.decode() for word in self._call(command, name, *arguments) or ()]:
            case ["absent", which]:
                raise self._absent(name, which)
            case ["dropped", number]:
                raise InvalidInput(_dropped(name, number))
            case ["aliased", alias]:
                raise InUse(f"{name}@{alias} still points there. Move or delete that alias first.")
            case ["moved", number]:
                place = f"at version {number}" if int(number) else "not set"
                raise AliasMoved(f"{name}@{arguments[0]} is {place}, and not where it was `expected`.")

    def _absent(self, name: str, which: str) -> NotFound:
        aliases = ", ".join(self.get(name).aliases) or "none"
        if which == PREVIOUS:
            return NotFound(f"That alias of {name} stood at no earlier version, or the version has been deleted.")
        return NotFound(f"There is no {name}@{which}. The model's aliases are: {aliases}.")


def _orders(push: PushRequest, check: Check | None, files: Iterable[str]) -> dict[str, Any]:
    """What the script acts on. Lua compares texts, of which the empty one stands for none."""
    values = push.model_dump(include={"circuit", "dataset", "against", "promote", "expected", "keep"})
    values["baseline"] = push.baseline.job if push.baseline else None
    values["files"] = " ".join(files)
    values["seconds"] = check.seconds if check else 0
    # Only a first version passes without a check. The script sees to it that it is the first.
    passed = check.verdict == "within" if check else push.against != NONE
    return {name: str(_word(value)) for name, value in values.items()} | {"passed": passed}


def _alarm(model: str, check: Check | None) -> bytes:
    """The data of the event `check.exceeded`, or nothing."""
    if check is None or check.verdict != "exceeds":
        return b""
    return to_json({"model": model, **_brief(check), "causes": [cause.text for cause in check.causes]})


def _brief(check: Check) -> dict[str, Any]:
    """A Night's fields."""
    # A column's least p-value comes last, and stays.
    weakest_first = sorted(check.causes, key=lambda cause: -cause.p_value)
    return check.model_dump(include={"baseline", "l1", "lower", "threshold", "verdict"}) | {
        "upper": check.found.upper if check.found else check.upper,
        "noise": check.noise.median if check.noise else None,
        "columns": {cause.variables[0]: cause.p_value for cause in weakest_first},
    }


def _word(value: str | float | None) -> str | float:
    return "" if value is None else value


def _model(name: str, fields: list[bytes], aliases: list[bytes], count: int, latest: bytes | None) -> Model:
    facts = {"name": name, "aliases": _paired(aliases), "versions": count, "latest": latest and json.loads(latest)}
    return Model.model_validate(_paired(fields) | facts)


def _paired(flat: list[bytes]) -> dict[str, Any]:
    return {key.decode(): value.decode() for key, value in sorted(zip(flat[::2], flat[1::2], strict=True))}


def _dropped(name: str, number: bytes | str) -> str:
    return f"The files of {name}@{int(number)} are gone, because of the model's `keep`. Only its check is left."
