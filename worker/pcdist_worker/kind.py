"""What a kind of job is. Each lives in a module of kinds/, as `kind`."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

from pcdist.circuit.circuit import Circuit
from pcdist.computation import Computation
from pcdist.protocol.resources import MAX_NAME_LENGTH
from pcdist.runtime.base_models import Options, Result
from pcdist.table.table import Table
from pcdist_store.shelf import Identified, Packed, Shelf
from pcdist_store.store import Store
from pcdist_worker.settings import WorkerSettings

Request = TypeVar("Request", bound=Options)
Value = TypeVar("Value")
Object = TypeVar("Object", bound=Identified)


class Upload(NamedTuple):
    """An object that comes with a request, and is stored only if the request is accepted."""

    packed: Packed
    name: str | None = None
    temporary: bool = False
    """It is kept only while a job or a model's version holds it."""

    @property
    def id(self) -> str:
        """Its upload id, by which a request gets this file's name and warnings."""
        return self.packed.upload_id(self.name)


class Workspace:
    """A job's view of the store. It notes what the job reads and writes, so that no kind has to declare it."""

    def __init__(
        self, store: Store, settings: WorkerSettings, *, job: str = "", uploads: Iterable[Upload] = ()
    ) -> None:
        """There is no `job` yet while the API validates a request."""
        self.job = job
        self.store = store
        self.settings = settings
        self.inputs: dict[str, None] = {}
        """The keys of the objects that were loaded, in order."""
        self.outputs: list[str] = []
        self._uploads = {
            (each.packed.kind, id): each.packed for each in uploads for id in (each.packed.id, each.id)
        }

    def circuit(self, id: str) -> Circuit:
        return self.load(self.store.circuits, id)

    def dataset(self, id: str) -> Table:
        return self.load(self.store.datasets, id)

    def load(self, shelf: Shelf[Object, Any], id: str) -> Object:
        self.reserve(shelf, id)
        upload = self._uploads.get((shelf.kind.name, id))
        return shelf.unpack(upload) if upload else shelf.load(id)

    def reserve(self, shelf: Shelf[Any, Any], id: str) -> None:
        """For an input that is loaded only when the work comes to it."""
        self.inputs[shelf.key(id)] = None

    def save_circuit(self, circuit: Circuit, name: str, *, temporary: bool = False) -> str:
        return self.save(self.store.circuits.kind.pack(circuit), name[:MAX_NAME_LENGTH], temporary=temporary)

    def save(self, packed: Packed, name: str | None = None, *, temporary: bool) -> str:
        """Later slices may load it, so it cannot be deleted while the job runs."""
        shelf = self.store.shelves[packed.kind]
        self.store.jobs.need(self.job, shelf.key(packed.id))
        shelf.put(packed, name, temporary=temporary)
        self.outputs.append(shelf.key(packed.id))
        return packed.id

    def circuit_name(self, id: str) -> str:
        """For naming what is made from it."""
        return self.store.circuits.details(id).name or id[:8]


@dataclass(frozen=True)
class Kind(Generic[Request, Value]):
    name: str
    request: type[Request]
    build: Callable[[Request, Workspace], Computation[Value]]
    """Loads all inputs and validates them. The API calls it before it accepts a job, and so does each worker."""
    publish: Callable[[Value, Request, Workspace], Result | None] | None = None
    """Makes the job's result from the computation's last value, if that is no `Result` itself.

    It gives None if it has ended the job by itself, which keeps the result out of the cache."""
    pin: Callable[[Request, Store], Request] | None = None
    """Adds to a request, as it is accepted, what it depends on in the store and may change later."""
    make_room: Callable[[Request, Store], None] | None = None
    """In a full store, deletes at once what a valid request would delete at its end."""

    def dump_request(self, request: Request) -> str:
        return json.dumps(request.model_dump())

    def load_request(self, text: str) -> Request:
        return self.request.model_validate(json.loads(text))
