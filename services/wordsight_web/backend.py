"""What routes and pages work with."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from wordsight.inference.operations import Infer
from wordsight.jobs import control
from wordsight.schemas.jobs import JobRequest
from wordsight.store.keys import Key
from wordsight.store.store import Store

if TYPE_CHECKING:
    from wordsight_workers.broker import Broker


@dataclass(frozen=True)
class Backend:
    store: Store
    infer: Infer
    trusted: bool = False
    """Called from this machine's own command line, which needs no key and may read any path."""

    def submit(self, request: JobRequest, key: Key | None, idempotency_key: str | None = None) -> str:
        self._check_broker()
        job_id = control.submit(self.store, request, trusted=self.trusted, key=key, idempotency_key=idempotency_key)
        self._announce(job_id)
        return job_id

    def retry(self, job_id: str, key: Key | None) -> None:
        self._check_broker()
        control.retry(self.store, job_id, key)
        self._announce(job_id)

    def _check_broker(self) -> None:
        if self.store.settings.redis_url:
            self._broker.check_password()

    def _announce(self, job_id: str) -> None:
        """Tell Celery, after the commit. The embedded runner finds work by itself."""
        if self.store.settings.redis_url:
            self._broker.dispatch(job_id)

    @cached_property
    def _broker(self) -> "Broker":
        from wordsight_workers.broker import Broker

        return Broker(self.store)
