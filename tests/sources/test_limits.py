import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from wordsight.sources.download import Downloader
from wordsight.sources.limits import Gate, Limit, Paused


class GaveUp(Exception):
    pass


def gets_turn(gate, limit, patience_s=0.4):
    end = time.monotonic() + patience_s

    def check():
        if time.monotonic() > end:
            raise GaveUp

    try:
        with gate.slot(limit, check):
            return True
    except GaveUp:
        return False


@pytest.fixture(params=["one process", "two workers"])
def gates(request):
    """Two gates stand for two workers: they share nothing but Redis."""
    url = request.getfixturevalue("cluster_env")["WORDSIGHT_REDIS_URL"] if request.param == "two workers" else None
    with closing(Gate(url, lease_s=30)) as first, closing(Gate(url, lease_s=30)) as second:
        yield first, second if url else first


def test_slots_are_shared_and_given_back(gates):
    first, second = gates
    with first.slot(Limit("a", 1), lambda: None):
        assert not gets_turn(second, Limit("a", 1))
        assert gets_turn(second, Limit("b", 1), 30)
    assert gets_turn(second, Limit("a", 1), 30)


def test_the_rate_is_shared(gates):
    limit = Limit("a", 5, per_minute=2)
    assert [gets_turn(gate, limit) for gate in gates * 2] == [True, True, False, False]


def test_a_pause_is_shared_and_never_shortened(gates):
    first, second = gates
    first.pause(Limit("a", 1), 1000)
    second.pause(Limit("a", 1), 0.01)
    with pytest.raises(Paused):
        gets_turn(second, Limit("a", 1))
    started = time.monotonic()
    first.pause(Limit("b", 1), 0.3)
    assert gets_turn(second, Limit("b", 1), 30) and time.monotonic() - started >= 0.29


def test_the_slot_of_a_worker_that_died_comes_free(cluster_env):
    url = cluster_env["WORDSIGHT_REDIS_URL"]
    with closing(Gate(url, 0.3)) as dead, closing(Gate(url, 30)) as alive, dead.slot(Limit("a", 1), lambda: None):
        assert gets_turn(alive, Limit("a", 1), 30)


@pytest.mark.parametrize(("redis_is_up", "most"), [(True, 2), (False, 4)])
def test_workers_share_a_hosts_limit_and_keep_their_own_without_redis(
    web, configure, servers, cluster_env, redis_is_up, most
):
    if not redis_is_up:
        servers.redis.stop()
    settings = configure(redis_url=cluster_env["WORDSIGHT_REDIS_URL"], fetch_per_host=2)
    web.delay_s, url = 0.2, web.add("/a", b"photo")
    with closing(Downloader(settings)) as one, closing(Downloader(settings)) as two, ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda worker: worker.get(url), [one, two] * 4)) == [b"photo"] * 8
    assert web.most_at_once == most


def test_a_pause_for_one_part_of_a_host_leaves_the_others_open(gates):
    first, second = gates
    first.pause(Limit("a", 1, part="originals"), 5)
    assert [gets_turn(second, Limit("a", 1, part=part)) for part in ("originals", "")] == [False, True]
