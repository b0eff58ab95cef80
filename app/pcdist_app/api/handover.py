"""Takes a request in, and hands it to a helper process for as long as its caller stays."""

import asyncio
from collections.abc import Coroutine
from typing import IO, Any, BinaryIO, cast

import structlog
from fastapi import Request, Response
from starlette.datastructures import UploadFile
from starlette.requests import ClientDisconnect

from pcdist.client.errors import TooLarge
from pcdist_app.api.context import FrontContext
from pcdist_app.api.helpers import spool
from pcdist_app.api.waiting import after_waiting, wait_seconds

_GRACE_SECONDS = 0.25
"""A short request, such as a deletion, takes effect even if its caller does not stay for the reply."""


async def hand_over(request: Request, front: FrontContext, *, lane: str, body_limit: str) -> Response:
    """`body_limit` is the name of a setting."""
    # An UploadFile leaves the disk to a thread. Even closing a large file takes a while.
    body = UploadFile(cast(BinaryIO, spool()), size=0)
    try:
        await _receive(request, body, getattr(front.settings, body_limit), body_limit)
        return await _while_connected(request, _answer(request, front, lane, body.file))
    finally:
        await body.close()


async def _receive(request: Request, body: UploadFile, most: int, setting: str) -> None:
    too_large = TooLarge(f"The body is over {most:,} bytes, which is the limit (PCDIST_{setting.upper()}).")
    if int(request.headers.get("content-length", 0)) > most:
        raise too_large
    async for chunk in request.stream():
        if (body.size or 0) + len(chunk) > most:
            raise too_large
        await body.write(chunk)
    await body.seek(0)


async def _answer(request: Request, front: FrontContext, lane: str, body: IO[bytes]) -> Response:
    async with front.lanes[lane].turn():
        response = await front.helpers.answer(request.scope, body)
    if response.status_code == 202:
        job_id = response.headers["location"].rpartition("/")[2]
        structlog.contextvars.bind_contextvars(job_id=job_id)
        if seconds := wait_seconds(front, request.headers.getlist("prefer")):
            return await after_waiting(front, job_id, seconds)
    return response


async def _while_connected(request: Request, work: Coroutine[Any, Any, Response]) -> Response:
    """A job that the request has started goes on all the same."""
    answering = asyncio.current_task()
    assert answering

    async def watch() -> None:
        await asyncio.sleep(_GRACE_SECONDS)
        while (await request.receive())["type"] != "http.disconnect":
            pass
        answering.cancel()

    watching = asyncio.create_task(watch())
    try:
        return await work
    except asyncio.CancelledError:
        if watching.done() and not answering.uncancel():
            raise ClientDisconnect from None
        raise
    finally:
        watching.cancel()
