"""The one reading of a Redis URL, which is redis-py's. Celery gets its connections from here too."""

from typing import Any

from redis import ConnectionPool, Redis
from redis.connection import parse_url

_DEFAULTS = {"db": 0, "socket_timeout": 5, "socket_connect_timeout": 2, "max_connections": 1000}


def connection_options(url: str) -> dict[str, Any]:
    """For a `ConnectionPool`. With rediss://, redis-py verifies the certificate and the host's name."""
    return _DEFAULTS | parse_url(url) | {"decode_responses": False}


def connect(url: str, **overriding: Any) -> Redis:
    """It connects on first use."""
    return Redis(connection_pool=ConnectionPool(**connection_options(url) | overriding))


def checked_url(url: str) -> str:
    try:
        ConnectionPool(**connection_options(url)).make_connection()
    except TypeError as error:
        raise ValueError(f"it has an option that redis-py does not take ({error})") from None
    except Exception as error:
        # Only redis-py's own messages are sure not to quote the password.
        known = str(error).startswith(("Redis URL", "Invalid"))
        raise ValueError(error if known else "it is no URL. Percent-encode any / ? # @ in the password") from None
    return url
