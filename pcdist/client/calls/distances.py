"""How far apart circuits are, and where they differ."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, Unpack

from pcdist import keywords
from pcdist.analysis.compare.comparison import Comparison
from pcdist.analysis.drift.drift_result import DriftArguments, DriftResult
from pcdist.analysis.explain.explanation import DifferenceMap, ExplainOptions, Explanation, MapOptions
from pcdist.analysis.matrix.distance_matrix import DistanceMatrix
from pcdist.client import sources
from pcdist.client.binding import job_operation, operation
from pcdist.client.bodies import checked_body, form_fields
from pcdist.client.calls.jobs import JobCalls
from pcdist.client.calls.storage import StorageCalls
from pcdist.client.sources import CircuitSource, File, TableSource
from pcdist.distance.divergences.quantities import DivergenceOptions, Divergences
from pcdist.distance.higher_density.event import HigherDensityEvent, HigherDensityOptions
from pcdist.distance.monte_carlo.models import MonteCarloOptions
from pcdist.distance.options import ExactOptions, ScopeOptions
from pcdist.distance.result import Distance
from pcdist.errors import InvalidFile, InvalidInput
from pcdist.formats.tables.options import SideOptions, naming_side
from pcdist.logs.two_sample.result import group_kinds
from pcdist.protocol import requests
from pcdist.protocol.omission import without_none
from pcdist.protocol.requests import CompareUpload, ExactRequest, MonteCarloRequest
from pcdist.protocol.resources import Job
from pcdist.runtime.base_models import Options, spelt_out


class DistanceCalls(StorageCalls, JobCalls):
    @job_operation
    @spelt_out(CompareUpload)
    async def compare(
        self,
        p: "CircuitSource | TableSource",
        q: "CircuitSource | TableSource",
        **options: Unpack[keywords.CompareUploadDict],
    ) -> Job[Comparison]:
        """`pcdist.compare`, done by the service.

        >>> from pcdist.client import Client
        >>> from pcdist.examples import path
        >>> with Client() as client:
        ...     client.compare(path("robot_before.json"), path("robot_after.json"), threshold=0.3).verdict
        'exceeds'

        Parameters
        ----------
        p, q
            Each is a circuit or a table, which is uploaded, or an id, or a version such as "arm@deployed".

        Returns
        -------
        Comparison
            Its `p` and `q` are the ids of two stored circuits. `compare.start` gives the job instead, at once.
        """
        reading, body = _reading_apart(checked_body(CompareUpload, options))
        parts: list[tuple[str, tuple[str | None, str | bytes]]] = []
        for side, source in (("p", p), ("q", q)):
            kinds = group_kinds(body.get("group"))
            own = reading.of(side, kinds, body.get("rename")).model_dump(exclude_defaults=True)
            if id := _stored_side(side, source, reading):
                # A part without a file name is a plain field, and keeps the form multipart without any file.
                parts.append((side, (None, id)))
                reading = reading if sources.stored_id(q) else reading.paced(await self._row_rate(id))
                continue
            with naming_side(side):
                files = await self._files(source, own)
            parts += [(side, file.part(side)) for file in files]
            reading = reading.paced(files[0].row_rate)
            if sources.is_read_by_service(source):
                body |= {f"{side}_{name}": value for name, value in own.items()}
        return await self._start(Comparison, "/v1/compare", files=parts, data=form_fields(body))

    @job_operation
    @spelt_out(ExactOptions)
    async def l1(
        self, p: CircuitSource, q: CircuitSource, **options: Unpack[keywords.ExactOptionsDict]
    ) -> Job[Distance]:
        """`pcdist.l1`, done by the service: L1 with an interval that holds with certainty.

        >>> from pcdist.client import Client
        >>> from pcdist.examples import path
        >>> with Client() as client:
        ...     job = client.l1.start(path("robot_before.json"), path("robot_after.json"))
        ...     round(client.wait(job).l1, 4)
        1.037

        Parameters
        ----------
        p, q
            Each is a circuit, which is uploaded, or an id, or a version such as "arm@deployed".

        Returns
        -------
        Distance
            `l1.start` gives the job instead, at once.
        """
        return await self._start(Distance, "/v1/l1/exact", json=await self._pair(ExactRequest, p, q, options))

    @operation
    @spelt_out(MonteCarloOptions)
    async def estimate_l1(
        self, p: CircuitSource, q: CircuitSource, **options: Unpack[keywords.MonteCarloOptionsDict]
    ) -> Distance:
        """L1 by sampling, with a confidence interval."""
        body = await self._pair(MonteCarloRequest, p, q, options)
        return await self._call(Distance, "POST", "/v1/l1/monte-carlo", json=body)

    @job_operation
    @spelt_out(ExactOptions)
    async def l1_matrix(
        self, circuits: Iterable[CircuitSource], **options: Unpack[keywords.ExactOptionsDict]
    ) -> Job[DistanceMatrix]:
        """L1 for every pair. The options apply to each."""
        body = checked_body(requests.MatrixRequest, options, circuits=["0", "0"])
        body["circuits"] = [await self._circuit_id(circuit) for circuit in circuits]
        return await self._start(DistanceMatrix, "/v1/l1/matrix", json=body)

    @job_operation
    @spelt_out(ExplainOptions)
    async def explain(
        self, p: CircuitSource, q: CircuitSource, **options: Unpack[keywords.ExplainOptionsDict]
    ) -> Job[Explanation]:
        """The variables ranked by how much they differ, and the regions that carry the difference."""
        body = await self._pair(requests.ExplainRequest, p, q, options)
        return await self._start(Explanation, "/v1/l1/explain", json=body)

    @operation
    @spelt_out(MapOptions)
    async def difference_map(
        self, p: CircuitSource, q: CircuitSource, **options: Unpack[keywords.MapOptionsDict]
    ) -> DifferenceMap:
        """p − q over a grid of two variables."""
        body = await self._pair(requests.MapRequest, p, q, options)
        return await self._call(DifferenceMap, "POST", "/v1/l1/difference-map", json=body)

    @job_operation
    @spelt_out(HigherDensityOptions)
    async def higher_density_event(
        self, p: CircuitSource, q: CircuitSource, **options: Unpack[keywords.HigherDensityOptionsDict]
    ) -> Job[HigherDensityEvent]:
        """E = {p > q} as disjoint boxes, with P(E), Q(E) and L1."""
        body = await self._pair(requests.HigherDensityRequest, p, q, options)
        return await self._start(HigherDensityEvent, "/v1/l1/higher-density-event", json=body)

    @job_operation
    @spelt_out(DivergenceOptions)
    async def divergences(
        self, p: CircuitSource, q: CircuitSource, **options: Unpack[keywords.DivergenceOptionsDict]
    ) -> Job[Divergences]:
        """KL, Hellinger, Jensen-Shannon and others, each with its guarantee."""
        body = await self._pair(requests.DivergenceRequest, p, q, options)
        return await self._start(Divergences, "/v1/divergences", json=body)

    @job_operation
    @spelt_out(ScopeOptions)
    async def support_union(
        self, p: CircuitSource, q: CircuitSource, **options: Unpack[keywords.ScopeOptionsDict]
    ) -> Job[requests.CachedSupport]:
        """Cover both supports with boxes, and cache the cover for the `uniform` estimator."""
        body = await self._pair(requests.SupportUnionRequest, p, q, options)
        return await self._start(requests.CachedSupport, "/v1/support-unions", json=body)

    @job_operation
    @spelt_out(DriftArguments)
    async def drift(
        self,
        p: "CircuitSource | TableSource",
        q: "CircuitSource | TableSource",
        *,
        learner: Any = None,
        **options: Unpack[keywords.DriftArgumentsDict],
    ) -> Job[DriftResult]:
        """Whether the source of a table has changed, and in what. One side may be a circuit."""
        reading, body = _reading_apart(checked_body(DriftArguments, without_none(learner=learner) | dict(options)))
        if sources.stored_id(p) and sources.stored_id(q) and (unused := reading.model_dump(exclude_defaults=True)):
            raise InvalidInput(f"`{min(unused)}` is for a file, but both sides are stored. Upload them with it.")
        for side, source in (("p", p), ("q", q)):
            kinds = group_kinds(body.get("group"))
            own = reading.of(side, kinds, body.get("rename")).model_dump(exclude_defaults=True)
            with naming_side(side):
                body[side] = _stored_side(side, source, reading) or await self._side_id(source, own)
            reading = reading.paced(await self._row_rate(body["p"])) if side == "p" else reading
        return await self._start(DriftResult, "/v1/drift", json=body)

    async def _side_id(self, source: Any, reading: Mapping[str, Any]) -> str:
        """Only the service can tell what a file holds. If it is no circuit either, the table's error stands."""
        if not (sources.is_table(source) or sources.is_file(source)):
            return await self._circuit_id(source)
        try:
            return await self._dataset_id(source, **reading)
        except InvalidFile:
            if not sources.is_table(source):
                with suppress(InvalidFile):
                    return await self._circuit_id(source)
            raise

    async def _pair(self, model: type[Options], p: Any, q: Any, options: Mapping[str, Any]) -> dict[str, Any]:
        body = checked_body(model, options, p="0", q="0")
        return body | {"p": await self._circuit_id(p), "q": await self._circuit_id(q)}

    async def _files(self, source: Any, reading: Mapping[str, Any]) -> list[File]:
        if sources.is_table(source):
            return await self._compute(lambda: sources.table_files(source, reading))
        return [await self._compute(lambda: sources.circuit_file(source))]


def _reading_apart(body: dict[str, Any]) -> tuple[SideOptions, dict[str, Any]]:
    reading = {name: value for name, value in body.items() if name in SideOptions.model_fields}
    return SideOptions(**reading), {name: value for name, value in body.items() if name not in reading}


def _stored_side(side: str, source: Any, reading: SideOptions) -> str | None:
    if id := sources.stored_id(source):
        reading.check_stored(side)
    return id
