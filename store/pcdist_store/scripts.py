"""Calls the functions in lua/. Each call is atomic, and reads the time from Redis's clock."""

from importlib.resources import files
from typing import Any

from redis import Redis


class Script:
    """`Script(redis, "jobs")("cancel", id)` runs `commands.cancel(id)` of lua/jobs.lua."""

    def __init__(self, redis: Redis, *names: str, when_full: bool = False) -> None:
        """With `when_full`, it may write even if Redis is past its limit."""
        parts = [(files("pcdist_store") / "lua" / f"{part}.lua").read_text("utf-8") for part in ("common", *names)]
        flags = ["#!lua flags=allow-oom"] if when_full else []
        self._script = redis.register_script("\n".join([*flags, *parts, "return dispatch()"]))

    def __call__(self, command: str, *arguments: str | bytes | float) -> Any:
        return self._script(args=[command, *arguments])
