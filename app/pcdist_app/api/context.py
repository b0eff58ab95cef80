"""What the routes work with. A route asks for it with a parameter `service: Service`."""

from typing import Annotated

from fastapi import Depends, Request

from pcdist_app.api.lanes import Lane
from pcdist_app.api.metrics import Metrics
from pcdist_app.api.watcher import Watcher
from pcdist_app.settings import Settings
from pcdist_store.store import Store
from pcdist_worker.queue import Queue
from pcdist_worker.submission import Submitter


class Context:
    def __init__(self, settings: Settings) -> None:
        assert settings.redis_url
        self.settings = settings
        self.store = Store(settings)
        self.submitter = Submitter(self.store, settings, Queue(settings.redis_url).wake)
        self.watcher = Watcher(self.store.jobs, settings.redis_url)
        self.metrics = Metrics(self.store)
        self.computing = Lane("computations", settings)
        self.reading = Lane("uploads", settings)
        self.submitting = Lane("requests for jobs", settings)
        self.probing = Lane("probes", settings)
        self.warm = False


async def _context(request: Request) -> Context:
    return request.app.state.context


Service = Annotated[Context, Depends(_context)]
