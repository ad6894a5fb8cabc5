"""The sweep, which sends again what a dead process or an emptied broker lost. Any number may run at once."""

from typing import Any

from wordsight.jobs.dispatch import forget_sent, jobs_to_send
from wordsight.jobs.kind import QUEUES
from wordsight.store.store import Store
from wordsight_workers.broker import Broker, oldest_sent_at


def sweep(store: Store, broker: Broker, client: Any) -> None:
    for queue in QUEUES:
        # A queue is first in, first out: what was sent well before its front message has left it.
        forget_sent(store, queue, oldest_sent_at(client, queue), slack_s=store.settings.lease_s / 3)
    for job_id in jobs_to_send(store):
        broker.dispatch(job_id)
