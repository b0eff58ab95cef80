"""Gives each request an id, a line in the log and a place in the metrics, and turns a crash into a problem."""

import re
import time
import uuid
from http import HTTPMethod

import structlog
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pcdist.client.errors import ServiceError
from pcdist_app.api.metrics import Metrics
from pcdist_app.api.prefix import route_path
from pcdist_app.api.problems import problem_response

_PROBES = ("/healthz", "/readyz", "/metrics")
_HEADERS = {"X-Content-Type-Options": "nosniff", "X-Frame-Options": "DENY"}

log = structlog.get_logger("pcdist.api")


class Observer:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app = app
        self._metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        request_id, began, status = _request_id(scope), time.perf_counter(), 0
        structlog.contextvars.clear_contextvars()
        structlog.contextvars.bind_contextvars(request_id=request_id)

        async def send_marked(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                MutableHeaders(scope=message).update({"X-Request-ID": request_id, **_HEADERS})
            await send(message)

        try:
            await self._app(scope, receive, send_marked)
        except Exception:
            log.exception("request failed")
            if not status:
                error = ServiceError(f"The service met a fault of its own. See request {request_id} in its log.")
                await problem_response(error)(scope, receive, send_marked)
        finally:
            self._record(scope, status, time.perf_counter() - began)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        # Labels come from closed sets, so that callers cannot make the metrics grow.
        method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
        route = getattr(scope.get("route"), "path", "other")
        self._metrics.requests.labels(method, route, status).inc()
        self._metrics.latency.labels(method, route).observe(seconds)
        if route_path(scope) not in _PROBES:
            log.info("request", method=method, path=scope["path"], status=status, seconds=round(seconds, 4))


def _request_id(scope: Scope) -> str:
    given = Headers(scope=scope).get("x-request-id", "")
    return given if re.fullmatch(r"[\w.-]{1,64}", given, re.ASCII) else uuid.uuid4().hex
