import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wordsight.encoders.arrays import unit
from wordsight.store.vector_index import VectorIndex


def clustered(count, dimensions, seed):
    centres = np.random.default_rng(0).normal(size=(40, dimensions)) + 1
    chance = np.random.default_rng(seed)
    return unit(centres[chance.integers(40, size=count)] + chance.normal(size=(count, dimensions)))


def filled(vectors, exact_up_to, at_once=500):
    index = VectorIndex(exact_up_to)
    for start in range(0, len(vectors), at_once):
        index.add(10 * np.arange(len(vectors))[start : start + at_once], vectors[start : start + at_once])
    return index


@pytest.mark.parametrize("dimensions", [32, 1000])
@pytest.mark.parametrize("share", [1, 0.3, 0.005])
def test_an_approximate_search_finds_the_true_neighbours_under_any_condition(dimensions, share):
    vectors = clustered(4200, dimensions, 1)
    index, allowed = filled(vectors, 1000), np.random.default_rng(2).random(len(vectors)) < share
    assert index.is_approximate
    right = 0
    for query in clustered(20, dimensions, 3):
        ids, cosines = index.nearest(query, 10, allowed, compared=300)
        assert allowed[ids // 10].all() and cosines == pytest.approx(vectors[ids // 10] @ query, abs=0.01)
        right += np.isin(ids // 10, np.argsort(-np.where(allowed, vectors @ query, -2))[:10]).sum()
    assert right >= 190


@given(st.integers(0, 60), st.integers(1, 50), st.lists(st.booleans(), min_size=50, max_size=50))
def test_what_was_added_and_not_removed_is_found_after_saving(exact_up_to, at_once, kept):
    vectors = clustered(51, 8, 1)
    index = filled(vectors[:50], exact_up_to, at_once)
    index.keep(np.array(kept))
    index = VectorIndex.from_parts(index.to_parts(), exact_up_to)
    index.add(np.array([500]), vectors[50:])
    ids, cosines = index.nearest(vectors[0], 100)
    assert sorted(ids // 10) == [*np.flatnonzero(kept), 50]
    assert cosines == pytest.approx(vectors[ids // 10] @ vectors[0], abs=0.01)


def test_equal_vectors_and_a_mean_of_zero_still_give_as_many_as_asked_for():
    for rows in ([[1, 0]] * 200, [[1, 0], [-1, 0]] * 100):
        index = filled(np.array(rows, np.float32), 10)
        assert index.nearest(np.array([1, 0], np.float32), 5, compared=20)[1] == pytest.approx([1] * 5, abs=0.01)
