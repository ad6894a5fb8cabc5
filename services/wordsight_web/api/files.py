"""Data files for jobs, and jobs' outputs."""

import tempfile
from pathlib import Path
from typing import Any
from urllib.parse import quote

from flask import Response

from wordsight.schemas.jobs import FileQuery, Stored
from wordsight.store import files
from wordsight_web.backend import Backend
from wordsight_web.bodies import uploaded
from wordsight_web.routing import route


@route("POST", "/v1/files", scope="jobs", reply=Stored, upload="file")
def upload_file(backend: Backend, query: FileQuery) -> dict[str, Any]:
    """Upload a data file. Give its id wherever a job takes an input."""
    name, blocks = uploaded(backend.store.settings.max_file_mb, "WORDSIGHT_MAX_FILE_MB")
    with tempfile.NamedTemporaryFile() as file:
        file.writelines(blocks)
        file.flush()
        return {"id": files.save(backend.store, Path(file.name), name or query.name, is_folder=query.folder)}


@route("GET", "/v1/files/<file_id>", scope="jobs", reply="application/octet-stream")
def download_file(backend: Backend, file_id: str) -> Response:
    """Download a file, such as the one that a job's result names."""
    file = files.describe(backend.store, file_id)
    headers = {
        "Content-Length": str(file.size),
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(file.name)}",
    }
    return Response(backend.store.objects.stream(file.key), content_type="application/octet-stream", headers=headers)


@route("DELETE", "/v1/files/<file_id>", scope="jobs", reply=Stored)
def delete_file(backend: Backend, file_id: str) -> dict[str, Any]:
    """Remove a file now, rather than when `compact` finds it old."""
    files.delete(backend.store, files.describe(backend.store, file_id))
    return {"id": file_id}
