"""Questions to one circuit, and jobs that make a new one."""

from typing import TYPE_CHECKING, Any, Unpack

from pcdist import keywords
from pcdist.client.binding import job_operation, operation
from pcdist.client.bodies import checked_body, json_rows, jsonable
from pcdist.client.calls.jobs import JobCalls
from pcdist.client.calls.storage import CIRCUITS, StorageCalls, stored_path
from pcdist.client.connection import Reply
from pcdist.client.sources import CircuitSource, FileSource, Reference, TableSource
from pcdist.learn.refit.options import RefitOptions, Refitted
from pcdist.learn.scores import Learned
from pcdist.protocol import requests
from pcdist.protocol.omission import without_none
from pcdist.protocol.requests import LogLikelihoods, Probability, Samples
from pcdist.protocol.resources import Job
from pcdist.queries.answers import ExpectedPredictions, Mode, ShallowOptions
from pcdist.runtime.base_models import spelt_out

if TYPE_CHECKING:
    from pcdist.circuit.regression import RegressionCircuit


class CircuitCalls(StorageCalls, JobCalls):
    @operation
    async def log_likelihood(self, circuit: CircuitSource, rows: Any) -> list[float]:
        """`rows` are a data frame, or maps from variables to values. What a row lacks is marginalised."""
        rows = await self._compute(lambda: json_rows(rows))
        return (await self._ask(LogLikelihoods, circuit, "log-likelihood", rows=rows)).log_likelihood

    @operation
    async def probability(self, circuit: CircuitSource, event: Any, *, given: Any = None) -> float:
        """An event is a map such as `{"x": {"min": 0.2}}`, a list of maps, or an Event of random-events."""
        body = {"event": jsonable(event), "given": jsonable(given)}
        return (await self._ask(Probability, circuit, "probability", **body)).probability

    @operation
    async def sample(
        self, circuit: CircuitSource, count: int, *, seed: int | None = None, given: Any = None
    ) -> Samples:
        body = jsonable({"count": count, "seed": seed, "given": given})
        return await self._ask(Samples, circuit, "sample", **body)

    @operation
    async def mode(self, circuit: CircuitSource, *, given: Any = None) -> Mode:
        """The most likely state of a deterministic circuit."""
        return await self._ask(Mode, circuit, "mode", given=jsonable(given))

    @job_operation
    async def learn(
        self,
        dataset: TableSource,
        *,
        validation: "TableSource | None" = None,
        test: "TableSource | None" = None,
        structure: "CircuitSource | RegressionCircuit | None" = None,
        learner: Any = None,
        name: str | None = None,
    ) -> Job[Learned]:
        """Learn and store a circuit. The result serves wherever a circuit is taken."""
        body = checked_body(requests.LearnRequest, without_none(learner=learner, name=name), dataset="0")
        for name, table in without_none(dataset=dataset, validation=validation, test=test).items():
            body[name] = await self._dataset_id(table)
        if structure is not None:
            body["structure"] = await self._structure_id(structure)
        return await self._start(Learned, "/v1/learn", json=body)

    @job_operation
    @spelt_out(RefitOptions)
    async def refit(
        self,
        circuit: CircuitSource,
        dataset: TableSource,
        *,
        validation: "TableSource | None" = None,
        name: str | None = None,
        **options: Unpack[keywords.RefitOptionsDict],
    ) -> Job[Refitted]:
        """Store the same nodes with parameters from new rows. The result serves wherever a circuit is taken."""
        body = checked_body(requests.RefitRequest, {"name": name, **options}, circuit="0", dataset="0")
        body["circuit"] = await self._circuit_id(circuit)
        for role, table in without_none(dataset=dataset, validation=validation).items():
            body[role] = await self._dataset_id(table)
        return await self._start(Refitted, "/v1/refit", json=body)

    @job_operation
    @spelt_out(ShallowOptions)
    async def shallow(
        self, circuit: CircuitSource, *, name: str | None = None, **options: Unpack[keywords.ShallowOptionsDict]
    ) -> Job[requests.NewCircuit]:
        """Store the same distribution as one sum of products of leaves."""
        body = checked_body(requests.ShallowRequest, {"name": name, **options}, circuit="0")
        body["circuit"] = await self._circuit_id(circuit)
        return await self._start(requests.NewCircuit, "/v1/shallow", json=body)

    @job_operation
    async def product(
        self, p: CircuitSource, q: CircuitSource, *, name: str | None = None
    ) -> Job[requests.StoredProduct]:
        """Store p × q, scaled to mass 1."""
        body = {"p": await self._circuit_id(p), "q": await self._circuit_id(q), "name": name}
        return await self._start(requests.StoredProduct, "/v1/products", json=body)

    @job_operation
    async def expected_predictions(
        self, circuit: CircuitSource, regression_circuit: Reference | FileSource, rows: Any
    ) -> Job[ExpectedPredictions]:
        """For each row, the mean score over the values that it lacks, as `circuit` distributes them."""
        body = {
            "rows": await self._compute(lambda: json_rows(rows)),
            "circuit": await self._circuit_id(circuit),
            "regression_circuit": await self._regression_id(regression_circuit),
        }
        return await self._start(ExpectedPredictions, "/v1/expected-predictions", json=body)

    async def _ask(self, model: type[Reply], circuit: CircuitSource, question: str, **body: Any) -> Reply:
        path = stored_path(CIRCUITS, await self._circuit_id(circuit))
        return await self._call(model, "POST", f"{path}/{question}", json=body)
