"""What the routes work with. A route asks for it with a parameter `service: Service`."""

from typing import Annotated

import anyio
from fastapi import Depends, Request

from pcdist_app.api.background import Background
from pcdist_app.api.helpers import Helpers
from pcdist_app.api.lanes import Lane
from pcdist_app.api.metrics import Metrics
from pcdist_app.api.watcher import Watcher
from pcdist_app.api.webhooks import Sender
from pcdist_app.settings import Settings
from pcdist_store.store import Store
from pcdist_worker.queue import Queue
from pcdist_worker.submission import Submitter

_LANES = ("uploads", "computations", "requests for jobs", "look-ups")


class Context:
    """In the API's process and in its helpers."""

    def __init__(self, settings: Settings) -> None:
        assert settings.redis_url
        self.settings = settings
        self.store = Store(settings)
        self.submitter = Submitter(self.store, settings, Queue(settings.redis_url).wake)


class FrontContext(Context):
    """In the API's own process, which keeps the connections, follows jobs and answers probes."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        assert settings.redis_url
        self.watcher = Watcher(self.store.jobs, settings.redis_url)
        receivers = enumerate(settings.webhook_urls, start=1)
        self.senders = [Sender(self.store.redis, settings, number, url) for number, url in receivers]
        self.background = Background()
        self.metrics = Metrics(self.store, self.senders)
        self.helpers = Helpers(settings)
        self.lanes = {what: Lane(what, settings) for what in _LANES}
        self.probing = anyio.CapacityLimiter(settings.max_running_requests)
        self.warm = False


async def _context(request: Request) -> Context:
    return request.app.state.context


Service = Annotated[Context, Depends(_context)]
Front = Annotated[FrontContext, Depends(_context)]
