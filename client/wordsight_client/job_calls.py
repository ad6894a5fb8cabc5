"""The client's calls for jobs, and for the files that they read and write."""

import os
import secrets
import tarfile
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import httpx2

from wordsight_client.calls import Caller, Json, given, parsed, segment
from wordsight_client.errors import Unavailable, error_for
from wordsight_client.folders import IMAGE_SUFFIXES, image_names
from wordsight_client.inputs import (
    file_path,
)
from wordsight_client.listings import ListedFile, write_listing


class JobCalls(Caller):
    poll_s = 1.0
    reads_paths = False
    """Whether jobs run in this process, and so read its files where they are."""

    def upload(self, path: str | os.PathLike[str], *, suffixes: tuple[str, ...] = IMAGE_SUFFIXES) -> str:
        """Send a file, or a folder's images or files with other `suffixes`, and return the id to give a job."""
        path = file_path(path).resolve()
        if not path.is_dir():
            return self._upload(path, path.name, is_folder=False)
        names = image_names(path, suffixes=suffixes)
        return self._upload_folder(path.name, {name: f"{path}/{name}" for name in names})

    def _upload_folder(self, name: str, files: Mapping[str, str], listed: Iterable[ListedFile] = ()) -> str:
        with tempfile.TemporaryDirectory() as scratch:
            archive = Path(scratch, "folder.tar")
            with tarfile.open(archive, "w") as tar:
                write_listing(tar, listed)
                for inner, path in files.items():
                    # A broken link goes as a link, so that it fails alone and by name.
                    tar.dereference = Path(path).exists()
                    tar.add(path, inner)
            return self._upload(archive, f"{name}.tar", is_folder=True)

    def stage(self, path: str | os.PathLike[str]) -> str:
        """What to give a job as an input: the path itself if the job will run here, otherwise the id of an upload."""
        return str(file_path(path).resolve()) if self.reads_paths else self.upload(path)

    def _upload(self, path: Path, name: str, *, is_folder: bool) -> str:
        with path.open("rb") as file:
            reply = self._send("POST", "/v1/files", file=file, params={"name": name[-200:], "folder": is_folder})
        return str(parsed(reply)["id"])

    def download(self, file_id: str, path: str | os.PathLike[str]) -> None:
        """Save a job's output. `path` is replaced only once the whole file has arrived."""
        partial = Path(f"{path}.partial")
        try:
            with (
                closing(self._send("GET", f"/v1/files/{segment(file_id)}", stream=True)) as reply,
                partial.open("wb") as file,
            ):
                file.writelines(reply.iter_bytes())
            partial.replace(path)
        except httpx2.TransportError as error:
            raise Unavailable(f"The download from {self._http.base_url.host} broke off: {error}") from None
        finally:
            partial.unlink(missing_ok=True)

    def submit(self, kind: str, params: Mapping[str, Any] | None = None, *, resume: bool = False) -> Json:
        """Start a job. A retry of this call cannot start it twice."""
        body = {"kind": kind, "params": given(params or {}), "resume": resume}
        return parsed(self._send("POST", "/v1/jobs", json=body, headers={"Idempotency-Key": secrets.token_hex(16)}))

    def job(self, job_id: str) -> Json:
        return self.call("GET", f"/v1/jobs/{segment(job_id)}")

    def wait(self, job: Json | str, progress: Callable[[Json], None] | None = None) -> Json:
        """The job once it has ended, however it ended. `progress` is given each state on the way."""
        job_id, pause = job if isinstance(job, str) else job["id"], 0.02
        while True:
            state = self.job(job_id)
            if progress:
                progress(state)
            if state["status"] not in ("queued", "running"):
                return state
            time.sleep(pause := min(pause * 1.3, self.poll_s))

    def run(
        self, kind: str, params: Mapping[str, Any] | None = None, progress: Callable[[Json], None] | None = None
    ) -> Json:
        """Submit a job and wait for it. Raises if it fails as a whole; failed items are in its `counts`."""
        return self._succeeded(self.wait(self.submit(kind, params), progress))

    @staticmethod
    def _succeeded(job: Json) -> Json:
        if job["status"] != "succeeded":
            raise error_for(
                job["error_status"] or 500, f"Job {job['id']} {job['status']}. {job['error'] or ''}".strip()
            )
        return job

    def cancel(self, job_id: str) -> Json:
        return self.call("POST", f"/v1/jobs/{segment(job_id)}/cancel")

    def retry(self, job_id: str) -> Json:
        return self.call("POST", f"/v1/jobs/{segment(job_id)}/retry")

    def jobs(self, **filters: Any) -> Iterator[Json]:
        """Newest first. Filters: `status`, `kind`."""
        return self._pages("/v1/jobs", "jobs", filters)

    def items(self, job_id: str, status: str | None = None) -> Iterator[Json]:
        return self._pages(f"/v1/jobs/{segment(job_id)}/items", "items", {"status": status})
