"""Who may call /v1: the holders of a key or, without keys, anyone but a foreign web page."""

import hashlib
import hmac
import ipaddress
import re
from typing import Literal

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from pcdist.client.errors import Forbidden, ServiceError, Unauthorized
from pcdist_app.api.prefix import route_path
from pcdist_app.api.problems import problem_response
from pcdist_app.settings import Settings

Rights = Literal["none", "read", "all"]

_QUESTIONS = re.compile(
    r"/v1/(circuits/[^/]+/(log-likelihood|probability|sample|mode)|l1/(monte-carlo|difference-map))"
)
"""The routes that take a POST, but only answer it. A read key is refused by any other, and so by any new one."""


class Guard:
    """It decides before any of the body is read, and tells the routes `request.state.rights`."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._keys: dict[bytes, Rights] = {_digest(key.encode()): "all" for key in settings.api_keys}
        self._keys |= {_digest(key.encode()): "read" for key in settings.read_keys}
        self._hosts = {name.lower() for name in ("localhost", settings.host, *settings.allowed_hosts)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None
        if scope["type"] == "http":
            headers, path = Headers(scope=scope), route_path(scope)
            rights = scope.setdefault("state", {})["rights"] = self._rights(headers)
            # A scraper with a wrong key should fail, and not just miss the models.
            if path.startswith("/v1") or (path == "/metrics" and self._keys and "authorization" in headers):
                refusal = (
                    _check_rights(rights, scope["method"], path) if self._keys else self._check_origin(headers)
                )
        await (problem_response(refusal) if refusal else self._app)(scope, receive, send)

    def _rights(self, headers: Headers) -> Rights:
        if not self._keys:
            return "all"
        scheme, _, key = headers.get("authorization", "").partition(" ")
        given = _digest(key.strip().encode("latin-1"))
        # Digests have one length, and all are compared, so the time taken says nothing about any key.
        matches = [rights for digest, rights in self._keys.items() if hmac.compare_digest(given, digest)]
        return matches[0] if matches and scheme.lower() == "bearer" else "none"

    def _check_origin(self, headers: Headers) -> ServiceError | None:
        """A foreign page shows in `Origin` or, once its DNS name points at us, in `Host`."""
        host = headers.get("host", "localhost").lower()
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        if name not in self._hosts and not _is_address(name):
            return Forbidden(f"The host name {name!r} is not in PCDIST_ALLOWED_HOSTS. Add it, or use API keys.")
        own = (f"http://{host}", f"https://{host}")
        foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if foreign or headers.get("origin", own[0]).lower() not in own:
            return Forbidden("A web page of another origin may not call a service that has no API keys.")
        return None


def _check_rights(rights: Rights, method: str, path: str) -> ServiceError | None:
    if rights == "none":
        return Unauthorized(
            "The API key is missing or wrong. Send it as `Authorization: Bearer KEY`. "
            "The Python client and the `pcdist` command take it from PCDIST_API_KEY."
        )
    if rights == "all" or method in ("GET", "HEAD") or (method == "POST" and _QUESTIONS.fullmatch(path)):
        return None
    return Forbidden(
        "This key may only look. To store, delete or promote, or to start or cancel a job, "
        "use one of the service's PCDIST_API_KEYS."
    )


def _digest(key: bytes) -> bytes:
    return hashlib.sha256(key).digest()


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True
