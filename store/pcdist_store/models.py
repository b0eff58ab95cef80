"""Named models, their versions and aliases. The rules are in lua/versions.lua and lua/models.lua."""

import json
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any, NamedTuple

from pydantic_core import to_json
from redis import Redis

from pcdist.client.errors import AliasMoved, InUse, NotFound
from pcdist.errors import InvalidInput
from pcdist.logs.causes.cause import Cause
from pcdist.protocol.history import (
    NONE,
    PREVIOUS,
    Check,
    HistoryCheck,
    Model,
    ModelSettings,
    Move,
    Night,
    PushRequest,
    Timeline,
    Version,
    VersionFiles,
    checked_alias,
    checked_model,
    checked_version,
)
from pcdist.protocol.resources import Page
from pcdist_store.scripts import Script
from pcdist_store.shelf import plain_id


class References(NamedTuple):
    """What a push may be checked against. Runs are oldest first."""

    baseline: list[VersionFiles]
    earliest: list[VersionFiles]
    """The runs since the baseline began, or since wear was last accepted."""
    latest_sound: list[VersionFiles]
    """The latest version that has its files and is accepted, has passed or was not checked, if there is one."""


class Models:
    def __init__(self, redis: Redis) -> None:
        self._script = Script(redis, "jobs", "versions", "models")

    def add(
        self,
        job: str,
        push: PushRequest,
        check: Check | HistoryCheck | None,
        *,
        name: str | None,
        files: Iterable[str],
        digests: Mapping[str, str] = {},
    ) -> None:
        """Make the version and end its job in one step.

        `files` are the keys of the objects that it holds. `digests` are ids, by the job of the version of each.
        """
        now = datetime.now(UTC)
        date = datetime.fromisoformat(push.date) if push.date else now
        entry: dict[str, Any] = {"name": name, "created_at": now, "date": date, "tags": push.tags}
        ids = {"circuit": push.circuit, "dataset": push.dataset}
        record = entry | {part: id and plain_id(id) for part, id in ids.items()}
        record |= {"model": push.model, "job": job, "promote": push.promote, "accept": push.accept}
        night = entry | (_brief(check) if check else {})
        orders = _orders(push, check) | {"files": " ".join(files), "digests": digests}
        orders["date"] = str(date.timestamp())
        self._call("add", push.model, job, *map(to_json, (orders, record, night, check)), _alarm(push, check))

    def refuse(self, name: str, file: str | None, detail: str) -> None:
        """Note that a push has not become a job."""
        self._call("refuse", name, file or "", detail, "")

    def make_room(self, name: str, keep: int | None) -> None:
        """Drop the files that this `keep`, or else the model's, does not keep."""
        self._call("make_room", name, _word(keep))

    def files(self, reference: str, *, or_digest: bool = False) -> VersionFiles:
        """Those of NAME@VERSION."""
        name, _, which = reference.partition("@")
        if (found := self._call("resolve", name, checked_version(which))) is None:
            raise self._absent(name, which)
        files = _files(*found)
        if not (files.circuit or files.dataset or (or_digest and files.digest)):
            raise NotFound(_dropped(name, files.version))
        return files

    def references(self, name: str) -> References:
        return References(*([_files(*each) for each in found] for found in self._call("references", name)))

    def latest_circuit(self, name: str) -> str | None:
        """The id of the latest circuit among the versions that are accepted, have passed or were not checked."""
        found = self._call("latest_circuit", name)
        return found and found.decode()

    def may_serve(self, name: str, number: int) -> bool:
        """False for a version that failed its check and was not accepted, or that was taken out."""
        return bool(self._call("may_serve", name, number))

    def id_of(self, kind: str, reference: str) -> str:
        """The id of the circuit or the dataset of NAME@VERSION."""
        if (id := getattr(self.files(reference), kind, None)) is None:
            cure = " Push a circuit with its log, or name a `learner`." if kind == "circuit" else ""
            raise InvalidInput(f"{reference} has no {kind}.{cure}")
        return id

    def find(self, name: str) -> Model | None:
        found = self._call("model", name)
        return found and _model(name, *found)

    def get(self, name: str) -> Model:
        if (model := self.find(name)) is None:
            raise NotFound(f"There is no model {name!r}. Its first push makes it.")
        return model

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
        self._call("configure", name, to_json(_settings(settings.model_dump(exclude_unset=True))))
        return self.get(name)

    def baseline(self, name: str) -> list[Night]:
        self.get(name)
        return [Night(**night) for night in json.loads(self._call("baseline", name))]

    def accept(self, name: str, versions: Iterable[int | str], *, anew: bool = False) -> Model:
        self._change("accept", name, to_json([*map(checked_version, versions)]), int(anew))
        return self.get(name)

    def take_out(self, name: str, which: str) -> Model:
        self._change("take_out", name, checked_version(which))
        return self.get(name)

    def move(self, name: str, alias: str, which: int | str, expected: int | None) -> Model:
        self._change("move", name, checked_alias(alias), which, _word(expected))
        return self.get(name)

    def delete_alias(self, name: str, alias: str, expected: int | None = None) -> None:
        self._change("remove_alias", name, checked_alias(alias), _word(expected))

    def delete_version(self, name: str, which: str, *, force: bool = False) -> None:
        self._change("remove_version", name, checked_version(which), int(force))

    def delete(self, name: str, *, force: bool = False) -> None:
        self._change("remove_model", name, int(force))

    def _call(self, command: str, name: str, *arguments: str | bytes | float) -> Any:
        return self._script(command, checked_model(name), *arguments)

    def _paged(self, command: str, name: str, offset: int, limit: int) -> dict[str, Any]:
        self.get(name)
        total, items = self._call(command, name, offset, limit)
        return {"items": json.loads(items), "total": total, "offset": offset, "limit": limit}

    def _change(self, command: str, name: str, *arguments: str | bytes | float) -> None:
        match [word.decode() for word in self._call(command, name, *arguments) or ()]:
            case ["absent", which]:
                raise self._absent(name, which)
            case ["dropped", number]:
                raise InvalidInput(_dropped(name, number))
            case ["aliased", subject, listed]:
                aliases = sorted(json.loads(listed))
                word, those = ("aliases", "them") if len(aliases) > 1 else ("alias", "that alias")
                cure = "Move or delete" if "@" in subject else "Delete"
                raise InUse(f"{subject} has the {word} {' and '.join(aliases)}. {cure} {those} first.")
            case ["moved", number]:
                place = f"at version {number}" if int(number) else "not set"
                raise AliasMoved(f"{name}@{arguments[0]!s} is {place}, and not where it was `expected`.")

    def _absent(self, name: str, which: str) -> NotFound:
        aliases = ", ".join(self.get(name).aliases) or "none"
        if which == PREVIOUS:
            return NotFound(f"That alias of {name} stood at no earlier version, or the version has been deleted.")
        return NotFound(f"There is no {name}@{which}. The model's aliases are: {aliases}.")


def _orders(push: PushRequest, check: Check | HistoryCheck | None) -> dict[str, Any]:
    """What the script acts on. Lua compares texts, of which the empty one stands for none."""
    texts = push.model_dump(include={"circuit", "dataset", "against", "promote", "expected"})
    texts |= {"baseline": push.baseline and push.baseline.job, "seconds": check.seconds if check else 0}
    texts["dataset"] = push.dataset and plain_id(push.dataset)
    # Only a first version passes without a check. The script sees to it that it is the first.
    passed = check.verdict == "within" if check else push.against != NONE
    return {name: str(_word(value)) for name, value in texts.items()} | {
        "passed": passed or push.accept,
        "accept": push.accept,
        "checked": check is not None,
        "worn": bool(check and check.wear),
        "runs": {str(run.version): run.job for run in (*push.first, *push.runs)},
        "settings": _settings(push.remember | ({} if push.keep is None else {"keep": push.keep})),
    }


def _settings(values: Mapping[str, Any]) -> dict[str, str]:
    return {name: json.dumps(None if value in ([], {}) else value) for name, value in values.items()}


def _alarm(push: PushRequest, check: Check | HistoryCheck | None) -> bytes:
    """The data of the event `check.exceeded`, or nothing."""
    if check is None or check.verdict != "exceeds" or push.accept:
        return b""
    causes = [cause.text for cause in check.causes]
    return to_json({"model": push.model, **_brief(check), "tags": push.tags, "causes": causes})


def _brief(check: Check | HistoryCheck) -> dict[str, Any]:
    """A Night's fields."""
    brief = check.model_dump(include={"baseline", "l1", "lower", "upper", "threshold", "verdict"})
    if isinstance(check, HistoryCheck):
        brief |= check.history.model_dump(include={"p_value", "significance", "rank", "runs"})
    else:
        brief["upper"] = check.found.upper if check.found else check.upper
        brief["threshold"] = None if check.outcome else check.threshold
        brief["noise"] = check.noise.median if check.noise else None
    columns: dict[str, float] = {}
    for cause in check.causes:
        if isinstance(cause, Cause):
            count, p_value = len(cause.plot.axes) or 1, cause.p_value
        else:
            # Wear has no p-value, and is reported only when it is clear.
            count, p_value = 1, 0.0 if cause in check.wear else check.p_value or 0.0
        columns |= {name: min(p_value, columns.get(name, 1.0)) for name in cause.variables[:count]}
    return brief | {"wear": bool(check.wear), "columns": columns}


def _word(value: str | float | None) -> str | float:
    return "" if value is None else value


def _files(number: bytes, filed: int, job: bytes, *ids: bytes | None) -> VersionFiles:
    circuit, dataset, digest = (id.decode() if id else None for id in ids)
    held = {"circuit": circuit if filed else None, "dataset": dataset if filed else None}
    return VersionFiles(version=int(number), job=job.decode(), digest=digest, **held)


def _model(
    name: str, fields: list[bytes], aliases: list[bytes], count: int, latest: bytes | None, baseline: list[bytes]
) -> Model:
    facts = {"name": name, "aliases": _paired(aliases), "versions": count, "latest": latest and json.loads(latest)}
    return Model.model_validate(_paired(fields) | facts | {"baseline": baseline})


def _paired(flat: list[bytes]) -> dict[str, Any]:
    return {key.decode(): json.loads(value) for key, value in sorted(zip(flat[::2], flat[1::2], strict=True))}


def _dropped(name: str, number: int | str) -> str:
    return f"The files of {name}@{number} are gone, because of the model's `keep`. Only its check is left."
