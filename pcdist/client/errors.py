"""The errors that only the service raises, beside those of `pcdist.errors`."""

from pcdist import errors
from pcdist.errors import InvalidInput, LimitExceeded, PcdistError
from pcdist.protocol.resources import Problem


class NotFound(InvalidInput):
    """No circuit, dataset, model, job or route has this name."""

    status = 404


class InUse(InvalidInput):
    """An unfinished job, a version or an alias needs what was to be deleted."""

    status = 409


class AliasMoved(InvalidInput):
    """An alias is not at the version where it was expected."""

    status = 409


class TooLarge(LimitExceeded):
    """A request's body is past a limit, before or after decompression."""

    status = 413


class IdempotencyMismatch(InvalidInput):
    """An idempotency key has been used for another request."""


class ServiceError(PcdistError):
    """The request may be sound, but the service did not answer it."""

    status = 500


class Unauthorized(ServiceError):
    """The API key is missing or wrong."""

    status = 401


class Forbidden(ServiceError):
    """A read key asked for a change, or a service without keys was called by a foreign page or host name."""

    status = 403


class Busy(ServiceError):
    """A queue is full. Try again later."""

    status = 429


class Unavailable(ServiceError):
    """Redis or the store of files does not answer, or the service is still starting. Try again later."""

    status = 503


class StoreFull(ServiceError):
    """Redis or a disk has no room for more."""

    status = 507


class DamagedContent(ServiceError):
    """The file of a stored circuit or dataset is missing, or has been altered."""


class JobFailed(ServiceError):
    """A job kept losing its worker, or met a fault of ours."""


class Unreachable(Unavailable):
    """The client got no answer at the service's address."""


class JobCancelled(PcdistError):
    """A job that the client waited for was cancelled."""


class StillRunning(PcdistError, TimeoutError):
    """The client's wait for a job has timed out. The job goes on."""


def error_of(problem: Problem) -> PcdistError:
    """The error that the service raised, for a client to raise again."""
    kind = (vars(errors) | globals()).get(problem.code)
    if not (isinstance(kind, type) and issubclass(kind, PcdistError)):
        kind = InvalidInput if problem.status < 500 else ServiceError
    return kind(problem.detail)
