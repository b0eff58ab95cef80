"""What all routes under /v1 share: limits on the body, strict JSON, and their errors in the OpenAPI document."""

from collections.abc import AsyncGenerator, Callable, Coroutine
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from pydantic_core import from_json
from starlette.datastructures import Headers, MutableHeaders

from pcdist.client.errors import TooLarge
from pcdist.errors import InvalidInput
from pcdist_app.api.problems import documented

Offset = Annotated[int, Query(ge=0, le=10**9, description="How many of the newest to skip.")]
Limit = Annotated[int, Query(ge=1, le=1000, description="The most items to give.")]
Named = Annotated[str | None, Query(description="Only those that were uploaded under this name.")]

# The Guard checks the key. This only tells the OpenAPI document about it.
_BEARER = HTTPBearer(auto_error=False, description="One of PCDIST_API_KEYS, if that is set.")


def api_router(tag: str) -> APIRouter:
    return APIRouter(
        prefix="/v1",
        tags=[tag],
        route_class=_Route,
        dependencies=[Depends(_BEARER)],
        responses={
            "4XX": documented("The request is at fault, or past a limit."),
            503: documented("Redis does not answer. Try again after `Retry-After` seconds."),
            507: documented("Redis is nearly full."),
        },
    )


def is_multipart(headers: Headers) -> bool:
    return headers.get("content-type", "").lower().startswith("multipart/form-data")


def strict_json(text: bytes | str, what: str) -> Any:
    """Without NaN, broken Unicode, or nesting past 200 levels."""
    try:
        return from_json(text, allow_inf_nan=False)
    except ValueError as error:
        raise InvalidInput(f"{what} is not valid JSON: {error}.") from None


def _label_as_json(request: Request) -> None:
    """`curl -d` calls JSON a form. FastAPI is strict here to keep foreign pages out, which the Guard does."""
    headers = MutableHeaders(scope=request.scope)
    if not is_multipart(headers):
        headers["content-type"] = "application/json"


class _Request(Request):
    setting: str
    """The name of the setting that limits the body."""

    async def stream(self) -> AsyncGenerator[bytes, None]:
        self._check(int(self.headers.get("content-length", 0)))
        received = 0
        async for chunk in super().stream():
            received += len(chunk)
            self._check(received)
            yield chunk

    async def json(self) -> Any:
        return strict_json(await self.body(), "The body")

    def _check(self, size: int) -> None:
        if size > (most := getattr(self.app.state.context.settings, self.setting)):
            raise TooLarge(f"The body is over {most:,} bytes, which is the limit (PCDIST_{self.setting.upper()}).")


class _Route(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_within_limits(request: Request) -> Response:
            if self.body_field:
                _label_as_json(request)
            limited = _Request(request.scope, request.receive)
            # A route that takes files reads its body itself.
            limited.setting = "max_json_bytes" if self.body_field else "max_upload_bytes"
            return await handle(limited)

        return handle_within_limits
