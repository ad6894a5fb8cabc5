"""A client whose server is this process."""

import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import httpx2

from wordsight.inference.operations import in_process
from wordsight.logs import configure_logs
from wordsight.settings import Settings, load_settings
from wordsight.store import files
from wordsight.store.store import open_store
from wordsight_client.calls import Json
from wordsight_client.client import Client
from wordsight_web.app import create_api
from wordsight_web.backend import Backend
from wordsight_workers.runner import Runner


class LocalClient(Client):
    poll_s = 0.1

    def __init__(self, settings: Settings | None = None) -> None:
        self.store = open_store(settings or load_settings())
        configure_logs("debug" if self.store.settings.log_level == "debug" else "error")
        api = create_api(Backend(self.store, in_process(self.store), trusted=True))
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
        return ended

    def leave_running(self, job_id: str) -> None:
        """With no workers to run the job, start a process that outlives this command."""
        if not self.store.settings.redis_url:
            with (self.store.settings.home / "detached.log").open("ab") as log:
                command = [sys.executable, "-m", "wordsight_cli", "jobs", "wait", job_id]
                subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True)
