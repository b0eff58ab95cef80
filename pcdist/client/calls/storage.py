"""Stored circuits, datasets and regression circuits."""

from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar, Unpack

from pcdist import keywords
from pcdist.client import sources
from pcdist.client.binding import operation
from pcdist.client.bodies import checked_body, checked_id, form_fields
from pcdist.client.connection import Connection
from pcdist.client.errors import NotFound
from pcdist.client.sources import CircuitSource, File, FileSource, Reference, TableSource
from pcdist.errors import InvalidInput
from pcdist.formats.recognition import looks_like_regression
from pcdist.formats.tables.options import TableFormat
from pcdist.protocol.omission import without_none
from pcdist.protocol.requests import CircuitUpload, DatasetUpload
from pcdist.protocol.resources import (
    CircuitDetails,
    DatasetDetails,
    LabelHashes,
    Page,
    RegressionCircuitDetails,
    Stored,
    Usage,
)
from pcdist.runtime.base_models import spelt_out

if TYPE_CHECKING:
    from pcdist.formats.writing import Format

Details = TypeVar("Details", bound=Stored)

CIRCUITS, DATASETS, REGRESSIONS = "/v1/circuits", "/v1/datasets", "/v1/regression-circuits"


class StorageCalls(Connection):
    @operation
    async def upload_circuit(
        self, circuit: CircuitSource, *, name: str | None = None, label_hashes: LabelHashes = None
    ) -> CircuitDetails:
        """Store a path's or bytes' circuit, a `Circuit`, or a live model of probabilistic-model."""
        return await self._upload_circuit(circuit, without_none(name=name, label_hashes=label_hashes))

    @operation
    async def circuits(
        self, *, name: str | None = None, offset: int = 0, limit: int = 100
    ) -> Page[CircuitDetails]:
        return await self._page(CircuitDetails, CIRCUITS, name, offset, limit)

    @operation
    async def circuit(self, circuit: Reference) -> CircuitDetails:
        return await self._call(CircuitDetails, "GET", stored_path(CIRCUITS, circuit))

    @operation
    async def download_circuit(self, circuit: Reference, *, format: "Format" = "pcdist") -> bytes:
        """The content of a file that `pcdist.load` or, in its format, another tool reads."""
        path = f"{stored_path(CIRCUITS, circuit)}/file"
        return (await self._request("GET", path, params={"format": format})).content

    @operation
    async def delete_circuit(self, circuit: Reference) -> None:
        await self._request("DELETE", stored_path(CIRCUITS, circuit))

    @operation
    @spelt_out(DatasetUpload)
    async def upload_dataset(
        self, table: TableSource, **options: Unpack[keywords.DatasetUploadDict]
    ) -> DatasetDetails:
        """Store a table: one or many paths, bytes, a data frame, a dict of columns, an array or a `Table`."""
        return await self._upload_dataset(table, options)

    @operation
    async def datasets(
        self, *, name: str | None = None, offset: int = 0, limit: int = 100
    ) -> Page[DatasetDetails]:
        return await self._page(DatasetDetails, DATASETS, name, offset, limit)

    @operation
    async def dataset(self, dataset: Reference) -> DatasetDetails:
        return await self._call(DatasetDetails, "GET", stored_path(DATASETS, dataset))

    @operation
    async def download_dataset(self, dataset: Reference, *, format: TableFormat = "csv") -> bytes:
        """The content of a file. Parquet reads back as the same dataset."""
        path = f"{stored_path(DATASETS, dataset)}/file"
        return (await self._request("GET", path, params={"format": format})).content

    @operation
    async def delete_dataset(self, dataset: Reference) -> None:
        await self._request("DELETE", stored_path(DATASETS, dataset))

    @operation
    async def upload_regression_circuit(
        self, file: FileSource, *, name: str | None = None
    ) -> RegressionCircuitDetails:
        return await self._upload_regression(file, without_none(name=name))

    @operation
    async def regression_circuits(
        self, *, name: str | None = None, offset: int = 0, limit: int = 100
    ) -> Page[RegressionCircuitDetails]:
        return await self._page(RegressionCircuitDetails, REGRESSIONS, name, offset, limit)

    @operation
    async def regression_circuit(self, circuit: Reference) -> RegressionCircuitDetails:
        return await self._call(RegressionCircuitDetails, "GET", stored_path(REGRESSIONS, circuit))

    @operation
    async def delete_regression_circuit(self, circuit: Reference) -> None:
        await self._request("DELETE", stored_path(REGRESSIONS, circuit))

    @operation
    async def usage(self, *, unused: bool = False, limit: int = 100) -> Usage:
        """The room that each model takes, and the largest files: with `unused`, those that no version holds."""
        return await self._call(Usage, "GET", "/v1/usage", params={"unused": unused, "limit": limit})

    async def _circuit_id(self, source: Any) -> str:
        return sources.stored_id(source) or sources.id_of(await self._upload_circuit(source, {}))

    async def _dataset_id(self, source: Any, **options: Any) -> str:
        return sources.stored_id(source) or sources.id_of(await self._upload_dataset(source, options))

    async def _row_rate(self, id: str) -> float | None:
        """Of an id or a version, if that is a recording's table."""
        with suppress(NotFound, InvalidInput):
            return (await self._call(DatasetDetails, "GET", stored_path(DATASETS, id))).row_rate
        return None

    async def _regression_id(self, source: Any) -> str:
        return sources.stored_id(source) or sources.id_of(await self._upload_regression(source, {}))

    async def _structure_id(self, source: Any) -> str:
        if id := sources.stored_id(source):
            return id
        file = await self._compute(lambda: sources.structure_file(source))
        shelf = REGRESSIONS if looks_like_regression(file.content) else CIRCUITS
        return sources.id_of(await self._upload(Stored, shelf, [file], {}))

    async def _upload_circuit(self, source: Any, options: Mapping[str, Any]) -> CircuitDetails:
        body = checked_body(CircuitUpload, options)
        file = await self._compute(lambda: sources.circuit_file(source))
        return await self._upload(CircuitDetails, CIRCUITS, [file], body)

    async def _upload_dataset(self, source: Any, options: Mapping[str, Any]) -> DatasetDetails:
        body = checked_body(DatasetUpload, options)
        reading = {key: value for key, value in body.items() if key != "name"}
        files = await self._compute(lambda: sources.table_files(source, reading))
        if not sources.is_read_by_service(source):
            body = {"name": body.get("name")}
        return await self._upload(DatasetDetails, DATASETS, files, body)

    async def _upload_regression(self, source: FileSource, body: Mapping[str, Any]) -> RegressionCircuitDetails:
        file = await self._compute(lambda: sources.read_file(source))
        return await self._upload(RegressionCircuitDetails, REGRESSIONS, [file], body)

    async def _upload(
        self, model: type[Details], path: str, files: list[File], body: Mapping[str, Any]
    ) -> Details:
        parts = [("file", file.part("unnamed")) for file in files]
        details = await self._call(model, "POST", path, files=parts, data=form_fields(body))
        warnings = dict.fromkeys([*files[0].warnings, *details.warnings])
        return details.model_copy(update={"warnings": list(warnings)})

    async def _page(
        self, model: type[Details], path: str, name: str | None, offset: int, limit: int
    ) -> Page[Details]:
        query = without_none(name=name, offset=offset, limit=limit)
        return await self._call(Page[model], "GET", path, params=query)  # type: ignore[valid-type]


def stored_path(shelf: str, reference: Reference) -> str:
    return f"{shelf}/{checked_id(sources.id_of(reference))}"
