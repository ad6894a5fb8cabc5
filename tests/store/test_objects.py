import errno
import os

import pytest

from wordsight.store.objects import FolderObjects

MANY = {f"many/{number % 7}/{number}": b"%d" % number * number for number in range(1, 41)}


def test_objects_written_together_are_each_whole(both_modes, store):
    store.objects.put_all(iter(MANY.items()))
    assert {key: store.objects.get(key) for key, _ in store.objects.scan("many/")} == MANY


def test_a_failed_flush_leaves_whole_objects_or_none(tmp_path, monkeypatch):
    flushes = iter(range(len(MANY)))

    def fsync(file):
        if next(flushes) == 20:
            raise OSError(errno.EIO, os.strerror(errno.EIO))

    monkeypatch.setattr(os, "fsync", fsync)
    (objects := FolderObjects(tmp_path / "objects")).prepare()
    with pytest.raises(OSError, match="Input/output"):
        objects.put_all(MANY.items())
    left = {key: objects.get(key) for key, _ in objects.scan("many/")}
    assert 0 < len(left) <= 20
    assert left.items() <= MANY.items()
