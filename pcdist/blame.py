"""Says which of several inputs an error is about."""

from collections.abc import Iterator
from contextlib import contextmanager

from pcdist.errors import InvalidInput


@contextmanager
def blaming(place: str) -> Iterator[None]:
    """Puts `place` in front of an error's message, and keeps its class."""
    try:
        yield
    except InvalidInput as error:
        raise type(error)(f"{place}: {error}") from None
