"""Every error that pcdist raises on purpose. A message names the cause, the place and, if any, the cure.

PcdistError
    InvalidInput
        InvalidFile
            InvalidCircuit
            InvalidTable
        InvalidQuery
        IncompatibleCircuits
        Unsupported
        LimitExceeded
"""

from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal


class PcdistError(Exception):
    """The base of all our errors."""


class InvalidInput(PcdistError, ValueError):
    """The caller can mend this by asking differently."""


class InvalidFile(InvalidInput):
    """A file is unreadable, damaged or in no known format."""


class InvalidCircuit(InvalidFile):
    """A graph is no smooth, decomposable circuit, or one of its numbers is impossible."""


class InvalidTable(InvalidFile):
    """A table is ambiguous, or has cells that cannot be learned from."""


class InvalidQuery(InvalidInput):
    """A row or an event does not fit the circuit, or evidence is impossible."""


class IncompatibleCircuits(InvalidInput):
    """Two circuits are not over the same variables."""


class Unsupported(InvalidInput):
    """A circuit lacks a property that the operation needs."""


class LimitExceeded(InvalidInput):
    """The input, or the work that it asks for, is past a stated limit."""


@contextmanager
def blaming(place: str) -> Iterator[None]:
    """Puts `place` in front of an error's message, and keeps its class."""
    try:
        yield
    except InvalidInput as error:
        raise type(error)(f"{place}: {error}") from None


def spell_count(count: int) -> str:
    """Like 12,345, or about 1.2e19."""
    return f"{count:,}" if count < 10**9 else f"about {Decimal(count):.1e}".replace("+", "")
