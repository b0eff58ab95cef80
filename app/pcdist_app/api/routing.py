"""What all routes under /v1 share: where they run, strict JSON and queries, and their errors in OpenAPI."""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response, params
from fastapi.dependencies.utils import get_flat_params
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from pydantic_core import from_json
from starlette.datastructures import Headers, MutableHeaders

from pcdist.errors import InvalidInput
from pcdist_app.api.context import FrontContext
from pcdist_app.api.handover import hand_over
from pcdist_app.api.problems import documented

Handler = Callable[[Request], Coroutine[Any, Any, Response]]

Offset = Annotated[int, Query(ge=0, le=10**9, description="How many of the newest to skip.")]
Limit = Annotated[int, Query(ge=1, le=1000, description="The most items to give.")]
Named = Annotated[str | None, Query(description="Only those that were uploaded under this name.")]

# The Guard checks the key. This only tells the OpenAPI document about it.
_BEARER = HTTPBearer(auto_error=False, description="One of PCDIST_API_KEYS or PCDIST_READ_KEYS, if any are set.")


def api_router(tag: str, *, in_front: bool = False) -> APIRouter:
    """Its routes run in a helper process, and may block. Those `in_front` run in the API's own, and may wait."""
    return APIRouter(
        prefix="/v1",
        tags=[tag],
        route_class=_Route if in_front else _HelperRoute,
        dependencies=[Depends(_BEARER)],
        responses={
            "4XX": documented("The request is at fault, or past a limit."),
            503: documented("Redis does not answer. Try again after `Retry-After` seconds."),
            507: documented("Redis or its disk is nearly full."),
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


class _StrictRequest(Request):
    async def json(self) -> Any:
        return strict_json(await self.body(), "The body")


class _Route(APIRoute):
    def get_route_handler(self) -> Handler:
        handle = super().get_route_handler()
        known = [
            each.alias for each in get_flat_params(self.dependant) if isinstance(each.field_info, params.Query)
        ]

        async def handle_strictly(request: Request) -> Response:
            if not self.takes_files:
                _check_query(request, known)
            if self.body_field:
                _label_as_json(request)
            return await handle(_StrictRequest(request.scope, request.receive))

        return handle_strictly

    @property
    def takes_files(self) -> bool:
        """Such a route reads its body and its query itself, as a `Form`."""
        return "requestBody" in (self.openapi_extra or {})


class _HelperRoute(_Route):
    def get_route_handler(self) -> Handler:
        handle = super().get_route_handler()
        body_limit = "max_upload_bytes" if self.takes_files else "max_json_bytes"

        async def handle_in_helper(request: Request) -> Response:
            if isinstance(context := request.app.state.context, FrontContext):
                return await hand_over(request, context, lane=self._lane(), body_limit=body_limit)
            return await handle(request)

        return handle_in_helper

    def _lane(self) -> str:
        if self.takes_files:
            return "uploads"
        if self.status_code == 202:
            return "requests for jobs"
        return "computations" if self.methods == {"POST"} or self.path.endswith("/file") else "look-ups"


def _check_query(request: Request, known: list[str]) -> None:
    for name in request.query_params:
        if name not in known:
            cure = f"It takes {', '.join(f'`{each}`' for each in known)}." if known else "It takes none."
            raise InvalidInput(f"This route has no query option {name[:80]!r}. {cure}")
        if (count := len(request.query_params.getlist(name))) > 1:
            raise InvalidInput(f"`{name}` is given {count} times.")
