"""Serves under the path prefix of a proxy (PCDIST_ROOT_PATH), whether the proxy strips that prefix or not."""

from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send


def route_path(scope: Scope) -> str:
    """The path that the routes see."""
    return scope["path"].removeprefix(scope["root_path"])


class UnderPrefix:
    def __init__(self, app: ASGIApp, prefix: str) -> None:
        self._app = app
        self._prefix = prefix

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_prefixed(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                if headers.get("location", "").startswith("/"):
                    headers["location"] = self._prefix + headers["location"]
            await send(message)

        if scope["type"] == "http":
            path = scope["path"]
            has_prefix = f"{path}/".startswith(f"{self._prefix}/")
            scope = {**scope, "root_path": self._prefix, "path": path if has_prefix else self._prefix + path}
        await self._app(scope, receive, send_prefixed)
