"""Large bodies share a bounded memory, and wait on disk for it."""

from contextlib import ExitStack

import pytest

from tests.support.pictures import add_pictures, add_vectors, jpeg
from wordsight.formats.memory import MemoryPool
from wordsight.images import service
from wordsight_web import bodies


@pytest.mark.parametrize(
    ("path", "pool", "small"),
    [
        ("/v1/features", "_parsed", b'{"images": ["%b"], "features": ["small"]}' % (b"a" * 64)),
        ("/v1/images", "_image_files", jpeg(1)),
    ],
    ids=["JSON", "image"],
)
def test_a_large_body_is_refused_while_another_is_answered_and_a_small_one_is_not(http, monkeypatch, path, pool, small):
    monkeypatch.setattr(bodies, pool, MemoryPool(3 << 20))
    monkeypatch.setattr(bodies, "ROOM_WAIT_S", 0)

    def post(size, held):
        return http.post(path, data=small.ljust(size), environ_base={bodies.HELD: held})

    with ExitStack() as unsent:
        assert post(2 << 20, unsent).status_code == 200
        refused = post(2 << 20, unsent)
        assert (refused.status_code, refused.headers["Retry-After"]) == (503, "2")
        assert post(120_000, unsent).status_code == 200
    with ExitStack() as unsent:
        assert post(2 << 20, unsent).status_code == 200


def test_a_reply_of_too_many_numbers_is_refused(http, store, monkeypatch):
    monkeypatch.setattr(service, "MAX_REPLY_NUMBERS", 32)
    add_vectors(store, ids := add_pictures(store, range(3)))
    replies = [http.post("/v1/features", json={"images": ids[:count], "features": ["resnet50"]}) for count in (2, 3)]
    assert [reply.status_code for reply in replies] == [200, 413]
