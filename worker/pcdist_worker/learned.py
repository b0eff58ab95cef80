"""Stores the circuits that a job learns on its way."""

from collections.abc import Mapping

from pcdist.circuit.circuit import Circuit
from pcdist_worker.kind import Workspace


class StoreKeeper:
    """A Keeper. Unless there is a `name`, a circuit is named after its learner and its dataset."""

    def __init__(
        self,
        workspace: Workspace,
        learner: str,
        datasets: Mapping[str, str],
        name: str | None = None,
        *,
        temporary: bool = False,
    ) -> None:
        self._temporary = temporary
        self._workspace, self._learner, self._datasets, self._name = workspace, learner, datasets, name

    def keep(self, circuit: Circuit, source: str) -> None:
        dataset = self._workspace.store.datasets.details(self._datasets[source])
        name = self._name or f"{self._learner} of {dataset.name or dataset.id[:8]}"
        self._workspace.save_circuit(circuit, name, temporary=self._temporary)

    def circuit(self, id: str) -> Circuit:
        """Another process may have stored it. It is an output all the same, which a cached result needs."""
        shelf, outputs = self._workspace.store.circuits, self._workspace.outputs
        if shelf.key(id) not in outputs:
            outputs.append(shelf.key(id))
        return shelf.load(id)
