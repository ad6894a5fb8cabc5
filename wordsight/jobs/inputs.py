"""Which inputs a job may read."""

from collections.abc import Sequence
from pathlib import Path

from wordsight.errors import BadInput, Forbidden
from wordsight.store import files
from wordsight.store.store import Store


def check_input(store: Store, reference: str, *, trusted: bool) -> str:
    """Check a file id, s3:// prefix or path, and return the form to record.

    A request over the network is not `trusted`: it reads only uploads and what the settings allow.
    """
    if files.is_id(reference):
        return files.describe(store, reference).id
    if reference.startswith("s3://"):
        bucket = reference.removeprefix("s3://").partition("/")[0]
        if not trusted and bucket not in store.settings.allowed_buckets:
            raise Forbidden(f"The bucket {bucket!r} is not in this server's WORDSIGHT_ALLOWED_BUCKETS.")
        return reference
    if "://" in reference:
        raise BadInput("A job does not read from a URL directly. Put image URLs in a file, one a line, and give that.")
    return check_path(reference, None if trusted else allowed_folders(store))


def allowed_folders(store: Store) -> list[str]:
    return [str(folder) for folder in store.settings.allowed_folders]


def check_path(reference: str, folders: Sequence[str] | None) -> str:
    """The path with its links followed, if it exists and lies in one of the folders. With None, it may lie anywhere."""
    try:
        path = Path(reference).resolve()
        if folders is not None and not any(path.is_relative_to(folder) for folder in folders):
            raise Forbidden(
                f"{reference} is not an uploaded file, nor inside this server's WORDSIGHT_ALLOWED_FOLDERS. "
                "Upload it to /v1/files and give its id."
            )
        path.stat()
    except (OSError, RuntimeError, UnicodeError) as error:
        raise BadInput(f"{reference}: {getattr(error, 'strerror', None) or 'not a usable path'}") from None
    return str(path)


def stamp(reference: str) -> str | None:
    """Changes when a local file is edited. None for anything else: uploads never change, and folders may grow."""
    path = Path(reference)
    if not (path.is_absolute() and path.is_file()):
        return None
    return f"{path.stat().st_size} bytes at {path.stat().st_mtime_ns}"
