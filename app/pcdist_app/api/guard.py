"""Who may call /v1: the holders of a key or, without keys, anyone but a foreign web page."""

import hashlib
import hmac
import ipaddress

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from pcdist.client.errors import Forbidden, ServiceError, Unauthorized
from pcdist_app.api.prefix import route_path
from pcdist_app.api.problems import problem_response
from pcdist_app.settings import Settings


class Guard:
    """It decides before any of the body is read."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._digests = [_digest(key.encode()) for key in settings.api_keys]
        self._hosts = {name.lower() for name in ("localhost", settings.host, *settings.allowed_hosts)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None
        if scope["type"] == "http" and route_path(scope).startswith("/v1"):
            headers = Headers(scope=scope)
            refusal = self._check_key(headers) if self._digests else self._check_origin(headers)
        await (problem_response(refusal) if refusal else self._app)(scope, receive, send)

    def _check_key(self, headers: Headers) -> ServiceError | None:
        scheme, _, key = headers.get("authorization", "").partition(" ")
        given = _digest(key.strip().encode("latin-1"))
        # Digests have one length, and all are compared, so the time taken says nothing about any key.
        matches = sum(hmac.compare_digest(given, digest) for digest in self._digests)
        if matches and scheme.lower() == "bearer":
            return None
        return Unauthorized(
            "The API key is missing or wrong. Send it as `Authorization: Bearer KEY`. "
            "The Python client and the `pcdist` command take it from PCDIST_API_KEY."
        )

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


def _digest(key: bytes) -> bytes:
    return hashlib.sha256(key).digest()


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True
