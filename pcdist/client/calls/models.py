"""A run against healthy ones, and named models: push a version, tend the baseline, move an alias."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, Unpack

from pcdist import keywords
from pcdist.client import sources
from pcdist.client.binding import job_operation, operation
from pcdist.client.bodies import checked_body, form_fields
from pcdist.client.calls.jobs import JobCalls
from pcdist.client.calls.storage import StorageCalls
from pcdist.client.errors import NotFound
from pcdist.client.sources import CircuitSource, TableSource
from pcdist.errors import InvalidInput, blaming
from pcdist.formats.tables.options import TableOptions
from pcdist.formats.tables.paths import runs_in
from pcdist.logs.history.result import CheckArguments, CheckResult
from pcdist.logs.two_sample.result import group_kinds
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
    @spelt_out(CheckArguments)
    async def check(
        self, baseline: Any, run: TableSource, **options: Unpack[keywords.CheckArgumentsDict]
    ) -> Job[CheckResult]:
        """Whether a run is further from healthy runs than they are from each other, and in what.

        >>> from pcdist.client import Client
        >>> from pcdist.examples import path
        >>> with Client() as client:
        ...     client.check(path("healthy_nights"), path("bad_night.csv")).verdict
        'unusual'

        Parameters
        ----------
        baseline
            The healthy runs, oldest first: a folder of them, or a list of tables, ids and versions such as
            "arm@7".
        run
            The run to judge.

        Returns
        -------
        CheckResult
            As from `pcdist.check`.
        """
        body, runs = checked_body(CheckArguments, options), [*_runs_besides(baseline, run), run]
        reading = {name: body.pop(name) for name in TableOptions.model_fields if name in body}
        if any(map(sources.stored_id, runs)) and (unused := reading.keys() & {"drop", "kinds"}):
            raise InvalidInput(f"`{min(unused)}` would not apply to the runs that are stored. Upload all with it.")
        table, ids = TableOptions(**reading).for_reading(group_kinds(body.get("group"))), list[str]()
        for each in runs:
            table = table.before(body.get("rename")) if len(ids) == len(runs) - 1 else table
            with blaming(f"In {each}" if isinstance(each, str | os.PathLike) else f"In run {len(ids) + 1}"):
                ids.append(await self._dataset_id(each, **table.model_dump(exclude_defaults=True)))
            table = table.paced(await self._row_rate(ids[0])) if len(ids) == 1 else table
        return await self._start(CheckResult, "/v1/check", json=body | {"baseline": ids[:-1], "run": ids[-1]})

    @job_operation
    @spelt_out(PushUpload)
    async def push(
        self,
        model: str,
        dataset: "TableSource | None" = None,
        *,
        circuit: "CircuitSource | None" = None,
        idempotency_key: str | None = None,
        **options: Unpack[keywords.PushUploadDict],
    ) -> Job[Version]:
        """Add a version to a named model, and check it against the model's baseline.

        With a `threshold`, or fewer than four accepted runs, the version is compared with the deployed one
        instead.

        >>> from pcdist.client import Client
        >>> from pcdist.examples import path
        >>> with Client() as client:
        ...     client.push("example", path("healthy_nights/2026-03-01.csv"), accept=True).accepted
        True

        Parameters
        ----------
        model
            Its name. The first push makes the model.
        dataset
            The log.
        circuit
            The version's circuit, beside the log or without one.
        idempotency_key
            A push that is run again with the same key makes no second version.

        Returns
        -------
        Version
            `promoted` says whether the alias has moved. `check` has the `verdict` and the `causes`, and is None if
            there was nothing to check against.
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
    async def configure_model(self, model: str, **settings: Unpack[keywords.ModelSettingsDict]) -> Model:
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


def _runs_besides(baseline: Any, run: Any) -> list[Any]:
    """As in the library, a folder alone stands for its runs, and the run that is checked is left out."""

    def path_of(source: Any) -> Path | None:
        is_path = isinstance(source, str | os.PathLike) and not sources.stored_id(source)
        return Path(source).resolve() if is_path else None

    runs = list(baseline) if isinstance(baseline, list | tuple) else [baseline]
    if len(runs) == 1 and path_of(runs[0]):
        runs = runs_in(runs[0])
    return [each for each in runs if path_of(each) is None or path_of(each) != path_of(run)]


def _path(model: str) -> str:
    return f"/v1/models/{checked_model(model)}"
