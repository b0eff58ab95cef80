import uuid
from contextlib import ExitStack

import pytest

from pcdist.client import Client
from pcdist_store.store import Store
from pcdist_worker.kinds import all_kinds
from pcdist_worker.runner import Runner


@pytest.fixture
def arm():
    return f"arm-{uuid.uuid4().hex[:8]}"


@pytest.fixture
def local(make_api, make_settings, monkeypatch):
    """Gives a client of an empty service, whose jobs are done when that client waits for them."""
    with ExitStack() as stack:

        def start(**settings):
            url, own = str(make_api(**settings).base_url), make_settings(**settings)
            runner = Runner(Store(own), own, all_kinds(), lambda: None)

            def work(request):
                while request.method == "GET" and "/jobs/" in request.url.path and runner.work():
                    pass

            monkeypatch.setenv("PCDIST_URL", url)
            return stack.enter_context(Client(url, event_hooks={"request": [work]}))

        yield start
