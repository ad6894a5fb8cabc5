"""The faults of benchmarks/faults.py, on a smaller backfill."""

import pytest

from benchmarks.faults import FAULTS, are_equal, disturb

COUNT = 320


@pytest.fixture(scope="module")
def ids(rig):
    return rig.add_pictures(COUNT)


@pytest.fixture(scope="module")
def undisturbed(rig, ids):
    vectors = disturb(rig, ids, "none").vectors
    assert vectors.keys() == set(ids)
    assert len({vector.tobytes() for vector in vectors.values()}) == COUNT
    return vectors


@pytest.mark.parametrize("fault", [fault for fault in FAULTS if fault != "none"])
def test_a_backfill_ends_with_the_same_features_after(fault, rig, ids, undisturbed):
    result = disturb(rig, ids, fault)
    counts = result.job["counts"]
    assert (result.job["status"], counts["total"], counts["done"] + counts["skipped"]) == ("succeeded", COUNT, COUNT)
    assert are_equal(result.vectors, undisturbed)
    assert (result.duplicates >= 7) == (fault == "delivered-twice")
