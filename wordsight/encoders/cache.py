"""Things made once: for each process in memory, and for each machine on disk."""

import shutil
import tempfile
import threading
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any, TypeVar, cast

from wordsight.errors import Unavailable
from wordsight.turns import set_aside

T = TypeVar("T")

_made: dict[Hashable, Any] = {}
_locks: dict[Hashable, threading.Lock] = {}


def once(key: Hashable, make: Callable[[], T]) -> T:
    """Threads that want the same thing wait for one `make`. Others do not wait, and a failure is not kept."""
    if key not in _made:
        with set_aside(), _locks.setdefault(key, threading.Lock()):
            if key not in _made:
                _made[key] = make()
    return cast(T, _made[key])


def cached_folder(folder: Path, fill: Callable[[Path], None]) -> Path:
    """`folder` appears whole or not at all, filled by one process however many ask."""
    if folder.is_dir():
        return folder
    from filelock import FileLock

    try:
        drafts = folder.parent / ".drafts" / folder.name
        drafts.parent.mkdir(parents=True, exist_ok=True)
        with set_aside(), FileLock(f"{drafts}.lock"):
            if not folder.is_dir():
                drafts.mkdir(exist_ok=True)
                try:
                    # A name of its own, since the child of a killed process may still be writing its draft.
                    draft = Path(tempfile.mkdtemp(dir=drafts))
                    fill(draft)
                    draft.chmod(0o755)
                    draft.rename(folder)
                finally:
                    shutil.rmtree(drafts, ignore_errors=True)
    except OSError as error:
        raise Unavailable(f"cannot write to {folder.parent} (WORDSIGHT_MODEL_CACHE): {error.strerror}") from error
    return folder
