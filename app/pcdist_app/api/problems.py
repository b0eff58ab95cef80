"""Every error leaves the API as an RFC 9457 problem."""

from typing import Any

import redis.exceptions
import structlog
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from pcdist.client.errors import NotFound, StoreFull, Unavailable
from pcdist.errors import InvalidInput, PcdistError
from pcdist.protocol.resources import Problem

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
        kind = NotFound if error.status_code == 404 else InvalidInput
        cause = kind(f"{request.method} {request.url.path}: {error.detail.rstrip('.')}. See /docs.")
        response = problem_response(cause, status=error.status_code)
        response.headers.update(error.headers or {})
        return response

    @app.exception_handler(ClientDisconnect)
    async def abandoned(_: Request, error: ClientDisconnect) -> Response:
        return problem_response(InvalidInput("The connection closed before the body was complete."), status=400)

    @app.exception_handler(redis.exceptions.RedisError)
    async def store_failed(_: Request, error: redis.exceptions.RedisError) -> Response:
        log.warning("Redis failed", reason=str(error))
        if isinstance(error, redis.exceptions.OutOfMemoryError):
            return problem_response(StoreFull("Redis is full. Delete circuits or datasets, or raise its limit."))
        return problem_response(Unavailable("Redis does not answer, or cannot write. Try again shortly."))


def _place(location: tuple[str | int, ...]) -> str:
    return ".".join(str(step)[:80] for step in location[1:] or location)
