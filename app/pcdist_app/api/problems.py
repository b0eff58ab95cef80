"""Every error leaves the API as an RFC 9457 problem."""

import errno
import tempfile
from typing import Any

import redis.exceptions
import structlog
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import iter_route_contexts
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from pcdist.client.errors import NotFound, StoreFull
from pcdist.errors import InvalidInput, PcdistError
from pcdist.protocol.resources import Problem
from pcdist_app.api.helpers import out_of_memory
from pcdist_app.api.prefix import route_path

MEDIA_TYPE = "application/problem+json"
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "5"}, 503: {"Retry-After": "2"}}
_SHOWN_FAULTS = 5

log = structlog.get_logger("pcdist.api")


def documented(description: str) -> dict[str, Any]:
    """A problem, as an entry of a route's `responses`."""
    schema = {"$ref": "#/components/schemas/Problem"}
    return {"description": description, "content": {MEDIA_TYPE: {"schema": schema}}}


def problem_response(error: PcdistError, *, status: int | None = None) -> Response:
    problem = Problem.of(error, status=status)
    return Response(problem.model_dump_json(), problem.status, _HEADERS.get(problem.status), MEDIA_TYPE)


def handle_errors(app: FastAPI) -> None:
    @app.exception_handler(PcdistError)
    async def ours(_: Request, error: PcdistError) -> Response:
        return problem_response(error)

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> Response:
        if isinstance(error.body, bytes):
            return problem_response(InvalidInput("This route takes JSON, and no multipart form."), status=415)
        faults = [f"{_place(fault['loc'])}: {fault['msg']}" for fault in error.errors()[:_SHOWN_FAULTS]]
        return problem_response(InvalidInput("; ".join(faults)))

    @app.exception_handler(HTTPException)
    async def framework(request: Request, error: HTTPException) -> Response:
        # FastAPI wraps whatever is raised while it reads a body.
        if isinstance(error.__cause__, PcdistError):
            return problem_response(error.__cause__)
        if isinstance(error.__cause__, MemoryError):
            return await too_large(request, error.__cause__)
        kind = NotFound if error.status_code == 404 else InvalidInput
        cause = kind(f"{request.method} {request.url.path}: {error.detail.rstrip('.')}. See /docs.")
        response = problem_response(cause, status=error.status_code)
        if error.status_code == 405:
            response.headers["Allow"] = _allowed_methods(request)
        return response

    @app.exception_handler(MemoryError)
    async def too_large(request: Request, _: MemoryError) -> Response:
        return problem_response(out_of_memory(request.app.state.context.settings))

    @app.exception_handler(OSError)
    async def spool_failed(_: Request, error: OSError) -> Response:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise error
        place = tempfile.gettempdir()
        return problem_response(StoreFull(f"The disk that holds {place}, where large bodies wait, is too full."))

    @app.exception_handler(ClientDisconnect)
    async def abandoned(_: Request, error: ClientDisconnect) -> Response:
        return problem_response(InvalidInput("The connection closed before the request was answered."), status=400)

    @app.exception_handler(redis.exceptions.RedisError)
    async def store_failed(request: Request, error: redis.exceptions.RedisError) -> Response:
        log.warning("Redis failed", reason=str(error))
        return problem_response(request.app.state.context.store.explained(error))


def _allowed_methods(request: Request) -> str:
    """The router names only those of the first route that has this path."""
    path, routes = route_path(request.scope), iter_route_contexts(request.app.routes)
    matching = [route for route in routes if route.path_regex.match(path)]
    return ", ".join(sorted({method for route in matching for method in route.methods or ("GET", "HEAD")}))


def _place(location: tuple[str | int, ...]) -> str:
    return ".".join(str(step)[:80] for step in location[1:] or location)
