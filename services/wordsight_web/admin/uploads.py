"""The files and folders that are sent with a job's form."""

import tarfile
import tempfile
from pathlib import Path
from typing import IO, Any

from flask import g, request

from wordsight.formats.archives import is_archive
from wordsight.store import files
from wordsight.store.store import Store
from wordsight_web.admin.site import site

MOST_FILES = 50_000


def receive_on_disk() -> None:
    """Call before the form is read. Werkzeug would keep each file in memory or open, and a folder has thousands."""
    g.received = tempfile.TemporaryDirectory(prefix="wordsight-")
    opened: list[IO[bytes]] = []

    def next_file(*_: Any, **__: Any) -> IO[bytes]:
        if opened:
            opened[-1].close()
        opened.append(Path(g.received.name, str(len(opened))).open("wb"))  # noqa: SIM115
        return opened[-1]

    request.max_form_parts = MOST_FILES + 100
    request._get_file_stream = next_file  # type: ignore[method-assign]


@site.teardown_request
def _remove_received(_: BaseException | None) -> None:
    if "received" in g:
        g.received.cleanup()


def save_folder(store: Store, chosen: list[tuple[str, Path]]) -> str:
    """One file is kept as it is. Several, or a folder's, whose names begin with the folder's own, become an archive."""
    name, path = chosen[0]
    folder = name.partition("/")[0] if "/" in name else ""
    if len(chosen) == 1 and not folder:
        return files.save(store, path, name, is_folder=is_archive(path))
    with tarfile.open(packed := Path(g.received.name, "packed"), "w") as archive:
        for name, path in sorted(chosen):
            member = tarfile.TarInfo(name.removeprefix(f"{folder}/"))
            member.size = path.stat().st_size
            with path.open("rb") as content:
                archive.addfile(member, content)
            path.unlink()
    return files.save(store, packed, f"{folder or 'files'}.tar", is_folder=True)
