"""The one family of errors. Each class carries its HTTP status and exit code."""

from typing import ClassVar


class WordsightError(Exception):
    """A condition whose message is written for the user and names the cause."""

    http_status: ClassVar[int] = 500
    exit_code: ClassVar[int] = 1


class BadInput(WordsightError):
    """A request, file or setting cannot be used as it is."""

    http_status = 422
    exit_code = 2


class BadImage(BadInput):
    """Bytes that do not decode as a whole image."""


class TooLarge(BadInput):
    """Input past a stated limit."""

    http_status = 413


class Unstorable(TooLarge):
    """The database or the S3 server refuses a value for its size. In a job, only the item that brought it fails."""


class NotFound(BadInput):
    """No such image, job, model, file or collection."""

    http_status = 404


class Conflict(BadInput):
    """The request contradicts what is stored."""

    http_status = 409


class Unauthorized(BadInput):
    """The API key is missing, unknown or revoked."""

    http_status = 401


class Forbidden(BadInput):
    """The key or the settings do not allow this."""

    http_status = 403


class RateLimited(WordsightError):
    """The key has made too many requests."""

    http_status = 429


class Unavailable(WordsightError):
    """A part of the system is away or overloaded; the same call may work later."""

    http_status = 503


class StoreAway(Unavailable):
    """PostgreSQL or the S3 server is not answering. Jobs wait for it to return."""


class Misconfigured(StoreAway):
    """A server refuses this process's credentials, or cannot be trusted. That is no job's fault, so none fails."""


def error_for(http_status: int, message: str) -> WordsightError:
    """Rebuild an error that crossed a process boundary as a status and a message."""
    known = (BadInput, TooLarge, NotFound, Conflict, Unauthorized, Forbidden, RateLimited, Unavailable)
    fallback = BadInput if http_status < 500 else WordsightError
    return next((error for error in known if error.http_status == http_status), fallback)(message)
