from wordsight.store.cache import Cache


def counting(asked):
    def compute(items):
        asked.extend(items)
        return [{"length": len(item)} for item in items]

    return compute


def test_each_distinct_miss_is_computed_once_within_its_scope(settings):
    cache, asked = Cache(settings), []
    assert cache.through("v1", ["a", "bb", "a"], counting(asked)) == [{"length": 1}, {"length": 2}, {"length": 1}]
    cache.through("v1", ["bb", "c"], counting(asked))
    cache.through("v2", ["a"], counting(asked))
    assert asked == ["a", "bb", "c", "a"]


def test_only_a_cluster_shares_results_between_processes(both_modes, settings):
    asked = []
    for _ in range(2):
        Cache(settings).through("v1", ["a"], counting(asked))
    assert len(asked) == {"cluster": 1, "embedded": 2}[both_modes]


def test_a_cache_with_no_room_still_answers(settings):
    cache = Cache(settings.model_copy(update={"cache_memory_mb": 0}))
    assert cache.through("v1", ["a"], counting([])) == [{"length": 1}]
