"""A client whose server is this process."""

import os
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import httpx2
import structlog

from wordsight.errors import Unavailable
from wordsight.inference.operations import in_process
from wordsight.schemas.jobs import ACTIVE
from wordsight.settings import Settings, load_settings
from wordsight.store import files
from wordsight.store.store import open_store
from wordsight_client.calls import Json
from wordsight_client.client import Client
from wordsight_web.app import api_on_demand
from wordsight_web.backend import Backend
from wordsight_workers.runner import Runner


class LocalClient(Client):
    poll_s = 0.1

    def __init__(self, settings: Settings | None = None) -> None:
        if not structlog.is_configured():  # The calling program's own logging is left as it is.
            quiet = structlog.make_filtering_bound_logger("error")
            structlog.configure(logger_factory=structlog.stdlib.LoggerFactory(), wrapper_class=quiet)
        self.store = open_store(settings or load_settings())
        self.reads_paths = not self.store.settings.redis_url
        api = api_on_demand(Backend(self.store, in_process(self.store), trusted=True))
        super().__init__("http://local", retries=0, transport=httpx2.WSGITransport(api))

    def close(self) -> None:
        super().close()
        self.store.close()

    def _upload(self, path: Path, name: str, *, is_folder: bool) -> str:
        # The in-process transport would hold the whole file in memory.
        return files.save(self.store, path, name, is_folder=is_folder)

    def wait(self, job: Json | str, progress: Callable[[Json], None] | None = None) -> Json:
        """With no workers to run the job, run it here."""
        if self.store.settings.redis_url:
            return super().wait(job, progress)
        runner = Runner(self.store, job if isinstance(job, str) else job["id"]).start()

        def watch(state: Json) -> None:
            if runner.failure:
                raise runner.failure
            if progress:
                progress(state)

        try:
            ended = super().wait(job, watch)
        finally:
            runner.stop()
        runner.join(timeout_s=10)
        # Chunks that were running when it was stopped may have stored more since.
        return self.job(ended["id"]) if ended.get("kept") else ended

    def leave_running(self, job_id: str) -> None:
        """With no workers to run the job, start a process that outlives this command."""
        if not self.store.settings.redis_url:
            with (self.store.settings.home / "detached.log").open("ab") as log:
                command = [sys.executable, "-m", "wordsight_cli", "jobs", "wait", job_id]
                subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True)


class BackgroundClient(LocalClient):
    """Starts each job when it is submitted, as a server would. They run one at a time, until the client is closed."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._turn = threading.Lock()
        self._closing = False
        self._failures: dict[str, Exception] = {}

    def close(self) -> None:
        self._closing = True
        with self._turn:
            super().close()

    def submit(self, kind: str, params: Mapping[str, Any] | None = None, *, resume: bool = False) -> Json:
        return self._start(super().submit(kind, params, resume=resume))

    def retry(self, job_id: str) -> Json:
        return self._start(super().retry(job_id))

    def wait(self, job: Json | str, progress: Callable[[Json], None] | None = None) -> Json:
        """The job may be one that an earlier process left unfinished."""

        def watch(state: Json) -> None:
            if failure := self._failures.pop(state["id"], None):
                raise failure
            if progress:
                progress(state)

        return Client.wait(self, self._start(self.job(job if isinstance(job, str) else job["id"])), watch)

    def _start(self, job: Json) -> Json:
        def check_open(_: object = None) -> None:
            if self._closing:
                raise Unavailable("The client was closed.")

        def work() -> None:
            with self._turn:
                try:
                    check_open()
                    if self.job(job["id"])["status"] in ACTIVE:
                        LocalClient.wait(self, job, check_open)
                except Exception as error:
                    self._failures[job["id"]] = error

        if not self.store.settings.redis_url:
            threading.Thread(target=work, daemon=True).start()
        return job


def open_client(home: str | os.PathLike[str] | None) -> Client:
    return BackgroundClient(load_settings() if home is None else load_settings(home=Path(home).expanduser().resolve()))
