from contextlib import closing

import numpy as np
import pytest
from sqlalchemy import select

from wordsight.errors import Conflict, NotFound, Unauthorized, WordsightError
from wordsight.store import keys, models, tables
from wordsight.store.store import open_store

pytestmark = pytest.mark.usefixtures("both_modes")

BUILT_IN = ("default", "other")


@pytest.fixture
def elsewhere(settings):
    """The same store as another process sees it."""
    with closing(open_store(settings)) as store:
        yield store


def train(store, weight, job_id=None):
    return models.save(store, "rerank", "mine", "reranker", {"w": np.array([weight])}, {"seed": 0}, job_id)


def test_versions_count_up_and_a_job_makes_only_one(store):
    first, second, again = train(store, 1.0, "a"), train(store, 2.0, "b"), train(store, 3.0, "b")
    assert [first.reference, second.reference, again.reference] == ["mine@1", "mine@2", "mine@2"]
    assert models.resolve(store, "rerank", "mine", BUILT_IN) == second
    assert models.tensors(store, models.resolve(store, "rerank", "mine@1", BUILT_IN))["w"].tolist() == [1.0]
    with pytest.raises(NotFound, match="default, other"):
        models.resolve(store, "similarity", "mine", BUILT_IN)


def test_damaged_weights_are_refused(store):
    model = train(store, 1.0)
    store.objects.put(model.key, b"other")
    with pytest.raises(WordsightError, match="damaged"):
        models.tensors(store, model)


def test_promotion_and_rollback_have_reached_other_processes_when_they_return(store, elsewhere):
    model = train(store, 1.0)
    assert models.resolve(elsewhere, "rerank", "default", BUILT_IN) == "default"
    models.promote(store, "rerank", "default", model)
    assert models.resolve(elsewhere, "rerank", "default", BUILT_IN) == model
    assert models.resolve(elsewhere, "rerank", models.pinned("default"), BUILT_IN) == "default"
    assert models.resolve(elsewhere, "similarity", "default", BUILT_IN) == "default"

    models.roll_back(store, "rerank", "default")
    assert models.resolve(elsewhere, "rerank", "default", BUILT_IN) == "default"
    with pytest.raises(Conflict):
        models.roll_back(store, "rerank", "default")


def test_a_key_is_stored_hashed_and_stops_everywhere_when_revoked(store, elsewhere):
    with pytest.raises(Unauthorized):
        keys.authenticate(elsewhere, "")
    key, token = keys.create(store, "ci", ["score"])
    assert token[12:] not in str(store.db.all(select(tables.api_keys)))
    assert keys.authenticate(elsewhere, token) == key
    with pytest.raises(Unauthorized):
        keys.authenticate(elsewhere, token[:-1] + "x")

    keys.revoke(store, key.id)
    with pytest.raises(Unauthorized):
        keys.authenticate(elsewhere, token)
