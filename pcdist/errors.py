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
