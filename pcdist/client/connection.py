"""Requests with retries, and replies as results or errors.

Everything is written once, as coroutines over three primitives. Those of the plain `Client` block instead of
suspending, so that its coroutines run to their end without an event loop.
"""

import os
import random
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from itertools import count
from typing import Any, TypeVar

import httpx
from pydantic import ValidationError

from pcdist.client.errors import Busy, ServiceError, TooLarge, Unauthorized, Unavailable, Unreachable, error_of
from pcdist.client.progress import on_terminal
from pcdist.errors import InvalidInput, PcdistError
from pcdist.protocol.resources import Problem
from pcdist.runtime.base_models import Result

Value = TypeVar("Value")
Reply = TypeVar("Reply", bound=Result)

DEFAULT_URL = "http://127.0.0.1:8000"
CONNECT_SECONDS = 5.0
FIRST_PAUSE, LONGEST_PAUSE, LONGEST_RETRY_AFTER = 0.25, 5.0, 60.0

_TRANSIENT = {429: Busy, 502: Unavailable, 503: Unavailable, 504: Unavailable}
_BY_STATUS = _TRANSIENT | {401: Unauthorized, 413: TooLarge}


class Connection(ABC):
    def __init__(
        self,
        url: str | None = None,
        *,
        api_key: str | None = None,
        timeout: float = 300.0,
        retries: int = 4,
        outage_seconds: float = 120.0,
        progress: bool | None = None,
        **httpx_options: Any,
    ) -> None:
        """`url` and `api_key` default to PCDIST_URL and PCDIST_API_KEY, and bars are shown on a terminal.

        `timeout` and `retries` are for one request. A wait for a job outlasts a service that is away for up to
        `outage_seconds`. Other options, such as `verify`, go to httpx.
        """
        address = _checked_url(url if url is not None else os.environ.get("PCDIST_URL") or DEFAULT_URL)
        self.url = str(address.copy_with(userinfo=b"")).rstrip("/")
        self._timeout, self._retries, self._outage_seconds = timeout, retries, outage_seconds
        self._shows_progress = on_terminal() if progress is None else progress
        headers = _authorization(api_key or os.environ.get("PCDIST_API_KEY")) | httpx_options.pop("headers", {})
        # A proxy from the environment would take "localhost" for itself.
        httpx_options.setdefault("trust_env", address.host not in ("127.0.0.1", "::1", "localhost"))
        timeouts = httpx.Timeout(timeout, connect=min(timeout, CONNECT_SECONDS))
        self._open(base_url=address, headers=headers, timeout=timeouts, **httpx_options)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self.url}>"

    @abstractmethod
    def _open(self, **httpx_options: Any) -> None: ...

    @abstractmethod
    async def _send(self, method: str, path: str, **request: Any) -> httpx.Response: ...

    @abstractmethod
    async def _sleep(self, seconds: float) -> None: ...

    @abstractmethod
    async def _compute(self, work: Callable[[], Value]) -> Value:
        """Read files or convert models, without holding up an event loop."""

    async def _call(self, model: type[Reply], method: str, path: str, **request: Any) -> Reply:
        response = await self._request(method, path, **request)
        return await self._compute(lambda: self._parsed(model, response.content))

    async def _request(self, method: str, path: str, *, until: float = 0.0, **request: Any) -> httpx.Response:
        """Retries `retries` times, or `until` a time of the monotonic clock if that is given.

        Any request may be repeated: uploads are named by their content, and jobs have an idempotency key.
        """
        reply_lost = False
        for attempt in count():
            pause = min(FIRST_PAUSE * 2 ** min(attempt, 10), LONGEST_PAUSE) * random.uniform(0.5, 1)
            try:
                response = await self._send(method, path, **request)
            except httpx.RequestError as cause:
                error = self._unreachable(cause)
                reply_lost |= not isinstance(cause, httpx.ConnectError | httpx.ConnectTimeout)
            else:
                if response.is_success or (reply_lost and (method, response.status_code) == ("DELETE", 404)):
                    return response
                error = self._error(response)
                if response.status_code not in _TRANSIENT:
                    break
                reply_lost |= response.status_code in (502, 504)
                pause = max(pause, _retry_after(response))
            spent = time.monotonic() + pause > until if until else attempt >= self._retries
            if spent or pause > LONGEST_RETRY_AFTER:
                break
            await self._sleep(pause)
        raise error

    def _parsed(self, model: type[Reply], content: str | bytes) -> Reply:
        try:
            return model.model_validate_json(content)
        except ValidationError as cause:
            raise ServiceError(f"The reply of {self.url} is not one of pcdist. Is the address right?") from cause

    def _error(self, response: httpx.Response) -> PcdistError:
        try:
            return error_of(Problem.model_validate_json(response.content))
        except ValidationError:
            place = f", and points to {response.headers['location']}" if response.has_redirect_location else ""
            return _BY_STATUS.get(response.status_code, ServiceError)(
                f"{self.url} answers {response.status_code} {response.reason_phrase}{place}. That is no reply of "
                "pcdist: check the address, and any proxy before it."
            )

    def _unreachable(self, cause: httpx.RequestError) -> PcdistError:
        reason = str(cause).rstrip(".") or type(cause).__name__
        return Unreachable(f"No answer from {self.url}: {reason}. Does `pcdist serve` run there?")


def _checked_url(text: str) -> httpx.URL:
    try:
        url = httpx.URL(text.strip())
        if url.scheme in ("http", "https") and url.host and 0 <= (url.port or 0) < 2**16:
            return url
    except httpx.InvalidURL:
        pass
    raise InvalidInput(f"{text!r} is no address of a service. Write it like {DEFAULT_URL}.")


def _authorization(key: str | None) -> dict[str, str]:
    if not key or not (key := key.strip()):
        return {}
    if not (key.isascii() and key.isprintable()):
        raise InvalidInput("The API key may hold only printable ASCII characters.")
    return {"Authorization": f"Bearer {key}"}


def _retry_after(response: httpx.Response) -> float:
    seconds = response.headers.get("retry-after", "")
    return float(seconds) if re.fullmatch("[0-9]+", seconds) else 0.0
