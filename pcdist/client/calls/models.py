"""A run against healthy ones, and named models: push a version, tend the baseline, move an alias."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any, Unpack

from pcdist import keywords
from pcdist.client import sources
from pcdist.client.binding import job_operation, operation
from pcdist.client.bodies import checked_body, form_fields
from pcdist.client.calls.jobs import JobCalls
from pcdist.client.calls.storage import StorageCalls
from pcdist.client.errors import NotFound
from pcdist.client.sources import CircuitSource, TableSource
from pcdist.errors import InvalidInput
from pcdist.formats.tables.options import TableOptions
from pcdist.protocol.history import (
    PREVIOUS,
    REMEMBERED,
    AliasRemoval,
    AliasRequest,
    BaselineRequest,
    Model,
    ModelSettings,
    Move,
    Night,
    PushUpload,
    Timeline,
    Version,
    checked_alias,
    checked_model,
    checked_version,
)
from pcdist.protocol.resources import Job, Page
from pcdist.runtime.base_models import spelt_out


class ModelCalls(StorageCalls, JobCalls):
    @job_operation
    @spelt_out(PushUpload)
    async def push(
        self,
        model: str,
        dataset: "TableSource | None" = None,
        *,
        circuit: "CircuitSource | None" = None,
        idempotency_key: str | None = None,
        **options: Unpack[keywords.PushUpload],
    ) -> Job[Version]:
        """Add a version from a log, a circuit or both, and check it against the model's baseline.

            version = client.push("arm", "tonight.csv", promote="deployed")
            version.promoted, version.check.verdict, version.check.causes

        `accept=True` marks a healthy run, which passes and joins the baseline whatever its check says. With a
        `threshold`, or fewer than four accepted runs, the version is compared with the deployed one instead.
        A push that is run again with the same `idempotency_key` makes no second version.
        """
        path, body = f"{_path(model)}/versions", checked_body(PushUpload, options)
        parts: list[tuple[str, tuple[str | None, str | bytes]]] = []
        if id := sources.stored_id(circuit):
            parts.append(("circuit", (None, id)))
        elif circuit is not None:
            file = await self._compute(lambda: sources.circuit_file(circuit))
            parts.append(("circuit", file.part("circuit")))
        if id := sources.stored_id(dataset):
            parts.append(("dataset", (None, id)))
        elif dataset is not None:
            reading = await self._reading(model, dataset, PushUpload.checked(**options))
            files = await self._compute(lambda: sources.table_files(dataset, reading))
            # One file may be a circuit after all, which only the service can tell.
            part = "file" if circuit is None and len(files) == 1 else "dataset"
            parts += [(part, file.part("log")) for file in files]
            if not sources.is_read_by_service(dataset):
                local = TableOptions.model_fields.keys() - REMEMBERED
                body = {name: value for name, value in body.items() if name not in local} | {"prepared": True}
        if not parts:
            raise InvalidInput("A version needs a `dataset`, a `circuit` or both.")
        return await self._start(Version, path, key=idempotency_key, files=parts, data=form_fields(body))

    async def _reading(self, model: str, dataset: Any, options: PushUpload) -> dict[str, Any]:
        """A table that is made here needs the options that the model remembers."""
        if not sources.is_read_by_service(dataset):
            with suppress(NotFound):
                options = options.completed_by(await self._call(Model, "GET", _path(model)))
        return options.reading.model_dump(exclude_defaults=True)

    @operation
    async def models(self, *, offset: int = 0, limit: int = 100) -> Page[Model]:
        return await self._call(Page[Model], "GET", "/v1/models", params={"offset": offset, "limit": limit})

    @operation
    async def model(self, model: str) -> Model:
        return await self._call(Model, "GET", _path(model))

    @operation
    @spelt_out(ModelSettings)
    async def configure_model(self, model: str, **settings: Unpack[keywords.ModelSettings]) -> Model:
        """What is left out stays as it is, and None restores the default."""
        return await self._call(Model, "PATCH", _path(model), json=checked_body(ModelSettings, settings))

    @operation
    async def delete_model(self, model: str, *, force: bool = False) -> None:
        """With the files that came with its pushes. Without `force`, it must have no alias."""
        await self._request("DELETE", _path(model), params={"force": force})

    @operation
    async def history(self, model: str, *, offset: int = 0, limit: int = 100) -> Page[Version]:
        """The versions with their checks, newest first."""
        query = {"offset": offset, "limit": limit}
        return await self._call(Page[Version], "GET", f"{_path(model)}/versions", params=query)

    @operation
    async def timeline(self, model: str, *, offset: int = 0, limit: int = 10_000) -> Timeline:
        """The history in brief, for a plot."""
        query = {"offset": offset, "limit": limit}
        return await self._call(Timeline, "GET", f"{_path(model)}/timeline", params=query)

    @operation
    async def version(self, model: str, version: int | str = "latest") -> Version:
        return await self._call(Version, "GET", f"{_path(model)}/versions/{checked_version(version)}")

    @operation
    async def delete_version(self, model: str, version: int | str, *, force: bool = False) -> None:
        await self._request(
            "DELETE", f"{_path(model)}/versions/{checked_version(version)}", params={"force": force}
        )

    @operation
    async def baseline(self, model: str) -> list[Night]:
        """The accepted versions that the next push is checked against, oldest first."""
        return [Night(**night) for night in (await self._request("GET", f"{_path(model)}/baseline")).json()]

    @operation
    async def accept(self, model: str, version: int | str) -> Model:
        """Count a version as healthy, whatever its check says."""
        return await self._call(Model, "PUT", f"{_path(model)}/baseline/{checked_version(version)}")

    @operation
    async def take_out(self, model: str, version: int | str) -> Model:
        """Take a version out of the baseline."""
        return await self._call(Model, "DELETE", f"{_path(model)}/baseline/{checked_version(version)}")

    @operation
    async def start_baseline(self, model: str, versions: Iterable[int | str] = ()) -> Model:
        """Start the baseline anew with these versions, after a deliberate change."""
        body = checked_body(BaselineRequest, {"versions": list(versions)})
        return await self._call(Model, "PUT", f"{_path(model)}/baseline", json=body)

    @operation
    async def promote(
        self, model: str, version: int | str, alias: str = "deployed", *, expected: int | None = None
    ) -> Model:
        """Move an alias by hand; "previous" rolls back. Raises `AliasMoved` unless it is at `expected`."""
        path = f"{_path(model)}/aliases/{checked_alias(alias)}"
        if version == PREVIOUS and expected is None:
            # Or a request that is repeated after a lost reply would roll forward again.
            expected = (await self._call(Model, "GET", _path(model))).aliases.get(alias, 0)
        body = checked_body(AliasRequest, {"version": version, "expected": expected})
        return await self._call(Model, "PUT", path, json=body)

    @operation
    async def moves(self, model: str, *, offset: int = 0, limit: int = 100) -> Page[Move]:
        """Every move of the model's aliases, newest first."""
        query = {"offset": offset, "limit": limit}
        return await self._call(Page[Move], "GET", f"{_path(model)}/moves", params=query)

    @operation
    async def delete_alias(self, model: str, alias: str, *, expected: int | None = None) -> None:
        body = checked_body(AliasRemoval, {"expected": expected})
        await self._request("DELETE", f"{_path(model)}/aliases/{checked_alias(alias)}", json=body)


def _path(model: str) -> str:
    return f"/v1/models/{checked_model(model)}"
