"""Leaves out the options that were not given. It imports no pydantic, which would slow `pcdist --help`."""

from typing import Any


def without_none(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}
