"""Random sequences of ingest, delete, switch, compact, backup and restore, against a model of what must exist."""

import copy
import hashlib
import random
import shutil
from contextlib import ExitStack
from dataclasses import dataclass, field

import numpy as np
import pytest

from tests.support.pictures import jpeg, vector_of, write_folder
from wordsight.images import extraction
from wordsight.maintenance.copying import copy_store
from wordsight.maintenance.destinations import for_backup, for_copy
from wordsight.settings import Settings
from wordsight.store import features, images, versions
from wordsight_cli.local import LocalClient

SEEDS = {hashlib.sha256(jpeg(seed)).hexdigest(): seed for seed in range(12)}
THEIRS = "files/contract.pdf"


@dataclass
class Expected:
    collections: dict = field(default_factory=dict)
    """The image ids of each."""
    vectors: dict = field(default_factory=dict)
    """The image ids that have each version, oldest version first."""
    served: str | None = None

    @property
    def images(self):
        return set().union(*self.collections.values())


class Life:
    def __init__(self, seed, folder, new_cluster):
        self.random, self.folder, self.new_cluster = random.Random(seed), folder, new_cluster
        self.expected, self.backups, self.client, self.steps = Expected(), [], None, 0
        self.open(Settings())

    def open(self, settings):
        if self.client:
            self.client.close()
        self.client = LocalClient(settings)
        self.store = self.client.store
        self.store.objects.put(THEIRS, b"not ours")

    def new_folder(self):
        self.steps += 1
        return self.folder / str(self.steps)

    def ingest(self):
        ids, name = self.random.sample(sorted(SEEDS), 3), self.random.choice("abc")
        source = write_folder(self.new_folder(), [SEEDS[image] for image in ids])
        self.client.run("ingest", {"source": self.client.upload(source), "collection": name, "features": []})
        self.expected.collections.setdefault(name, set()).update(ids)
        self.extract(self.expected.served or "1" * 12, ids)

    def extract(self, digest, ids):
        spec = extraction.as_configured(self.store, "resnet50").spec
        version = versions.register(self.store, "image", "mine", digest, spec)
        features.put(self.store, version, {image: vector_of(image) + int(digest[0]) for image in ids})
        self.expected.vectors.setdefault(digest, set()).update(ids)
        self.expected.served = self.expected.served or digest

    def delete(self):
        if self.expected.images and self.random.random() < 0.7:
            self.client.call("DELETE", f"/v1/images/{(image := self.random.choice(sorted(self.expected.images)))}")
            for held in self.expected.collections.values():
                held.discard(image)
        elif self.expected.collections:
            self.client.call("DELETE", f"/v1/collections/{(name := min(self.expected.collections))}")
            del self.expected.collections[name]
        for held in self.expected.vectors.values():
            held &= self.expected.images

    def switch(self):
        self.extract(digest := self.random.choice("123") * 12, self.expected.images)
        self.client.call("POST", "/v1/features/mine/switch", {"version": digest})
        self.expected.served = digest

    def compact(self):
        drop = self.random.random() < 0.3
        self.client.run("compact", {"grace_s": 0} | ({"drop_versions": True} if drop else {}))
        order = list(self.expected.vectors)
        for digest in order[: order.index(self.expected.served)] if drop and order else ():
            self.expected.vectors[digest] = set()

    def backup(self):
        with ExitStack() as stack:
            copy_store(*for_backup(self.store.settings, folder := self.new_folder(), stack))
        self.backups.append((folder, copy.deepcopy(self.expected)))

    def restore(self):
        if not self.backups:
            return
        backup, expected = self.random.choice(self.backups)
        self.expected = copy.deepcopy(expected)
        settings = Settings(home=shutil.copytree(backup, self.new_folder()), **self.new_cluster())
        if settings.database_url:
            with ExitStack() as stack:
                copy_store(*for_copy(settings, "cluster", stack))
        self.open(settings)

    def compact_with_an_old_database(self):
        """Put a backup's database beside today's objects by mistake, and then put today's back."""
        if not self.store.db.is_embedded:
            return
        self.backup()
        self.ingest()
        database, settings = self.store.settings.home / "wordsight.db", self.store.settings
        self.client.close()
        today = database.rename(self.new_folder())
        shutil.copy(self.backups[-1][0] / "wordsight.db", database)
        with LocalClient(settings) as client:
            client.run("compact", {"grace_s": 0})
        today.replace(database)
        # What the other database wrote is as unknown to this one.
        self.open(settings)
        self.client.run("compact", {"discard_newer": True})

    def check(self):
        held = {(row["collection"], row["id"]) for row in self.client.images()}
        assert held == {(name, image) for name, ids in self.expected.collections.items() for image in ids}
        ids = sorted(self.expected.images)
        assert images.read(self.store, ids) == [jpeg(SEEDS[image]) for image in ids]
        for digest, expected in self.expected.vectors.items():
            stored = features.get(self.store, versions.lookup(self.store, f"mine@{digest}"), list(SEEDS))
            assert set(stored) == expected
            assert all(np.array_equal(stored[image], vector_of(image) + int(digest[0])) for image in expected)
        assert self.expected.served in (None, (served := versions.find(self.store, "mine")) and served.version)

        everything = b"".join(self.store.objects.get(key) for key, _ in self.store.objects.scan(""))
        assert {image for image, seed in SEEDS.items() if jpeg(seed) in everything} == self.expected.images
        assert self.store.objects.get(THEIRS) == b"not ours"


@pytest.mark.parametrize("seed", range(3))
def test_what_must_exist_does_and_what_was_deleted_does_not(seed, both_modes, settings, request, tmp_path, monkeypatch):
    monkeypatch.setattr("wordsight.store.store.RECENT_S", 0)
    with ExitStack() as stack:

        def new_cluster():
            if both_modes == "embedded":
                return {}
            variables = stack.enter_context(request.getfixturevalue("servers").fresh())
            return {name: variables[f"WORDSIGHT_{name.upper()}"] for name in ("database_url", "s3_bucket")}

        life = Life(seed, tmp_path, new_cluster)
        stack.callback(lambda: life.client.close())
        steps = [life.ingest] * 3 + [life.delete, life.switch, life.compact] * 2
        steps += [life.backup, life.restore, life.compact_with_an_old_database]
        life.ingest()
        for step in life.random.sample(steps * 2, 2 * len(steps)):
            step()
            life.check()
