"""A cluster with real workers and made-up pictures, for the fault and bookkeeping benchmarks and their tests."""

import io
import json
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from sqlalchemy import select

from benchmarks.harness import WORDSIGHT
from deploy.local.process import Process
from deploy.local.servers import Servers
from wordsight.encoders.weights import model_folder
from wordsight.errors import StoreAway
from wordsight.jobs import control, records
from wordsight.jobs.presence import live_workers
from wordsight.schemas.jobs import ACTIVE, JobRequest
from wordsight.settings import Settings
from wordsight.store import features, images, tables, versions
from wordsight.store.sql import batched
from wordsight.store.store import Store
from wordsight_workers.broker import Broker

RESNET18 = "timm/resnet18.a1_in1k"


def tiny_model(folder: Path) -> Path:
    """ResNet-18's real weights, looking at 32 pixels instead of 224: a fiftieth of the work."""
    shutil.copytree(model_folder(RESNET18, Settings()), folder)
    config = json.loads((folder / "config.json").read_text())
    config["pretrained_cfg"] |= {"input_size": [3, 32, 32], "test_input_size": [3, 32, 32], "pool_size": [1, 1]}
    (folder / "config.json").write_text(json.dumps(config))
    return folder


def picture(seed: int) -> bytes:
    file = io.BytesIO()
    Image.fromarray(np.random.default_rng(seed).integers(0, 256, (48, 48, 3), np.uint8)).save(file, "JPEG")
    return file.getvalue()


def settings_of(variables: dict[str, str]) -> Settings:
    return Settings(**{name.removeprefix("WORDSIGHT_").lower(): value for name, value in variables.items() if value})


def until(condition: Callable[[], Any], patience_s: float = 900) -> Any:
    """The first true value of `condition()`, asked through any outage."""
    deadline = time.monotonic() + patience_s
    while time.monotonic() < deadline:
        try:
            if value := condition():
                return value
        except StoreAway:
            pass
        time.sleep(0.1)
    raise TimeoutError("the condition never came true")


class Rig(ExitStack):
    """A new, migrated store on these servers. Keyword arguments are settings."""

    def __init__(self, servers: Servers, **settings: object) -> None:
        super().__init__()
        self.servers = servers
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="wordsight-")))
        chosen = {f"WORDSIGHT_{name.upper()}": str(value) for name, value in {"home": self.folder, **settings}.items()}
        self.variables = self.enter_context(servers.fresh()) | chosen | {"WORDSIGHT_URL": ""}
        self.store = Store(settings_of(self.variables))
        self.callback(self.store.close)
        self.store.migrate()
        self.broker = Broker(self.store)
        self.callback(self.broker.close)
        self.workers: list[Process] = []

    def add_workers(self, count: int, *options: str, program: Sequence[str] = WORDSIGHT) -> None:
        for _ in range(count):
            log = self.folder / f"worker-{len(self.workers)}.log"
            self.workers.append(worker := Process([*program, "worker", *options], log, env=os.environ | self.variables))
            self.callback(worker.kill)
            worker.launch()
        until(lambda: len(live_workers(self.store)) >= len(self.workers))

    def add_pictures(self, count: int) -> list[str]:
        """Their ids, in the order that a backfill takes them."""
        incoming = [images.Incoming(f"{seed}.jpg", picture(seed)) for seed in range(count)]
        for batch in batched(incoming, 256):
            until(lambda batch=batch: images.add(self.store, "pictures", batch))
        return [image.id for image in incoming]

    def submit(self, kind: str, **params: Any) -> str:
        job_id = control.submit(self.store, JobRequest(kind=kind, params=params), trusted=True)
        self.broker.dispatch(job_id)
        return job_id

    def job(self, job_id: str) -> dict[str, Any]:
        return records.show(self.store, job_id)

    def wait(self, job_id: str) -> dict[str, Any]:
        return until(lambda: (job := self.job(job_id))["status"] not in ACTIVE and job)

    def take_vectors(self, feature: str) -> dict[str, np.ndarray]:
        """Every stored value of a feature, which is then forgotten so that the next backfill starts afresh."""
        version = versions.lookup(self.store, feature)
        ours = tables.features.c.version_id == version.id
        entities = [row.entity for row in self.store.db.all(select(tables.features.c.entity).where(ours))]
        vectors = until(lambda: features.get(self.store, version, entities))
        with self.store.db.write() as connection:
            connection.execute(tables.features.delete().where(ours))
        return vectors


@contextmanager
def own_servers() -> Iterator[Servers]:
    with tempfile.TemporaryDirectory(prefix="wordsight-") as folder, Servers(Path(folder)) as servers:
        yield servers
