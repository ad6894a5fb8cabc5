"""Our own signals, the blend, the head, and the statistics and searches around them."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

from wordsight.encoders.arrays import unit
from wordsight.encoders.text import Encoded
from wordsight.similarity.methods import blend, correlation, matching, signals
from wordsight.similarity.methods.blend import Blend
from wordsight.similarity.methods.head import adapt
from wordsight.similarity.methods.signals import Scale
from wordsight.words.methods import language, splitting, translation

SEEDS = st.integers(0, 2**31)
PLAIN = Scale(1, 1, 1, 1)


def read(tokens, ids=None):
    tokens = np.array(tokens, np.float32)
    encoded = Encoded(unit(tokens.mean(axis=0)), tokens, None, np.array(ids or []), None)
    return signals.weighted_by_content(encoded) if ids else signals.evenly_weighted(encoded)


@pytest.mark.parametrize("power", [1, 2])
def test_token_distances_by_hand(power):
    # The gaps are 0.4 and 0.2 on one side, and 0.2 on the other.
    first, second = read([[1, 0], [0, 1]]), read([[0.6, 0.8]])
    expected = [(1 - 1.4 / 2**0.5) * 0.5**0.5, ((0.4**power + 0.2**power) / 2 + 0.2**power) / 2, (0.4 + 0.2) / 2, 0]
    assert list(signals.token_distances(first, second, PLAIN, power).values()) == approx(expected, abs=1e-6)
    scaled = signals.token_distances(second, first, Scale(1, 2, 4, 8), power)
    assert list(scaled.values()) == approx(np.divide(expected, [2, 4, 8, 1]), abs=1e-6)


def test_a_rare_token_counts_for_more_and_the_same_token_always_matches():
    def alignment(first_ids, second_ids):
        first, second = read([[1, 0, 0], [0, 1, 0]], first_ids), read([[1, 0, 0], [0, 0, 1]], second_ids)
        return signals.token_distances(first, second, PLAIN)["alignment"]

    assert alignment([1, 9000], [2, 9001]) > 0.9 > 0.1 > alignment([9000, 1], [9001, 2])
    assert alignment([1, 9000], [2, 9000]) == 0


def test_order_is_the_share_of_crossed_matches():
    assert signals.token_distances(read(np.eye(3)), read(np.eye(3)[::-1]), PLAIN)["order"] == approx(2 / 3)
    assert signals.token_distances(read(np.eye(3)), read(np.eye(3)), PLAIN)["order"] == 0


def test_long_texts_are_compared_in_blocks_with_the_same_result():
    random = np.random.default_rng(0)
    long, short = read(random.normal(size=(2500, 8))), read(random.normal(size=(40, 8)))
    assert signals.token_distances(long, short, PLAIN) == approx(signals.token_distances(short, long, PLAIN), abs=1e-6)


def test_fit_recovers_a_blend_leaves_out_a_harmful_signal_and_keeps_an_unseen_one():
    random = np.random.default_rng(0)
    distances = {name: random.random(500) for name in ("a", "b", "backwards")} | dict.fromkeys(
        ("unseen", "languages"), np.zeros(500)
    )
    gold = Blend(1.3, {"a": 1.2}, {"b": 0.6}).scores(distances) + 0.02 * (distances["backwards"] - 0.5)
    start = Blend(1.5, {"a": 0.5, "backwards": 0.5}, {"b": 0.5, "unseen": 0.7})
    fitted = blend.fit(distances, lambda scores: scores - gold, start)
    assert fitted.power == approx(1.3, abs=0.05)
    assert fitted.weights == approx({"a": 1.2}, abs=0.05)
    assert fitted.conflicts == approx({"b": 0.6, "unseen": 0.7}, abs=0.05)


@given(SEEDS)
def test_a_score_is_1_at_no_distance_and_never_rises_with_one(seed):
    random, model = np.random.default_rng(seed), Blend(1.4, {"a": 1.0, "b": 0.3}, {"c": 0.5}, translation=0.2)
    distances = {name: random.random(50) for name in ("a", "b", "c", "languages")}
    for name in "abc":
        assert (model.scores(distances | {name: distances[name] + random.random(50)}) <= model.scores(distances)).all()
    assert (model.scores(distances | dict.fromkeys("abc", np.zeros(50))) == 1).all()


def test_a_head_learns_which_tokens_matter():
    from wordsight.similarity.methods.head_training import Example, learn_head

    random = np.random.default_rng(0)

    def text(topic):
        meaning, noise = np.eye(16)[topic] * 2, random.normal(size=(3, 16)) * 0.7
        noise[:, 15] = 2
        return np.vstack([meaning, noise]).astype(np.float32)

    topics = random.integers(2, size=(2600, 2))
    examples = [Example(text(a), text(b), 0.0, float(a == b)) for a, b in topics]
    head, losses = learn_head(examples[200:], 0, lambda share: None)
    assert losses[-1] < losses[0]

    def agreement(reader):
        cosines = [reader(example.first).vector @ reader(example.second).vector for example in examples[:200]]
        return stats.pearsonr(cosines, [example.gold for example in examples[:200]])[0]

    assert agreement(lambda tokens: adapt(head, tokens)) > agreement(read) + 0.2


@given(SEEDS)
def test_correlations_agree_with_scipy_on_ties_and_resamples(seed):
    random = np.random.default_rng(seed)
    first, second, drawn = random.integers(5, size=30), random.random(30), random.integers(30, size=30)
    counts = np.bincount(drawn, minlength=30)[None]
    for ours, theirs in ((correlation.pearson, stats.pearsonr), (correlation.spearman, stats.spearmanr)):
        assert ours(first, second) == approx(theirs(first, second)[0])
        assert ours(first, second, counts) == approx([theirs(first[drawn], second[drawn])[0]])


def test_intervals_agree_with_fisher_and_constant_scores_give_0():
    random = np.random.default_rng(0)
    gold = random.normal(size=800)
    scores = gold + random.normal(size=800)
    found = correlation.correlations(scores, gold)["pearson"]
    assert found[1:] == approx(100 * np.array(stats.pearsonr(scores, gold).confidence_interval()), abs=0.8)
    assert correlation.correlations(np.ones(800), gold)["spearman"] == (0, 0, 0)


def test_translation_matrices_recover_a_known_map():
    random = np.random.default_rng(0)
    source, rotation, stretch = random.normal(size=(50, 6)), stats.ortho_group.rvs(6, random_state=0), np.eye(6, 4) * 3
    assert translation.orthogonal(source, source @ rotation) == approx(rotation)
    assert translation.least_squares(source, source @ stretch) == approx(stretch)
    kept = translation.orthogonal(source, source @ stretch)
    assert kept.T @ kept == approx(np.eye(4))


def test_precision_counts_any_right_translation_across_blocks():
    blocks = [(["a", "b"], np.array([[1, 0], [1, 1]])), (["c"], np.array([[0, 1]]))]
    found = translation.nearest_words(np.array([[0.1, 1], [1, 0.1]]), blocks, 2)
    assert found == [["c", "b"], ["a", "b"]]
    assert [translation.precision_at(k, found, [{"b"}, {"a", "c"}]) for k in (1, 2)] == [0.5, 1]


def test_neighbours_of_many_texts_need_no_table_of_all_pairs():
    random = np.random.default_rng(0)
    vectors = unit(random.normal(size=(matching.EXACT_UP_TO + 2000, 16)))
    tracemalloc.start()
    links = matching.Neighbours(vectors).links(unit(vectors[:500] + random.normal(size=(500, 16)) * 0.02), 5, 0.97)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert links.tolist() == [[at, at] for at in range(500)]
    assert peak < 10 * vectors.nbytes


def test_a_text_yields_a_candidate_that_suits_another_better():
    links, scores = np.array([[1, 0], [0, 0], [1, 1]]), np.array([0.80, 0.99, 0.78])
    assert links[matching.best_for_each(links, scores)].tolist() == [[0, 0], [1, 1]]


def test_clusters_join_chains():
    assert matching.clusters(np.array([[4, 5], [1, 3], [5, 0]]), 7).tolist() == [1, 2, 0, 2, 1, 1, 0]


@pytest.mark.parametrize(
    ("text", "lang", "expected"),
    [
        ("A man isn't playing the guitar.", "en", ["man", "isn", "playing", "guitar"]),
        ("El hombre está en la casa.", "es", ["hombre", "casa"]),
        ("L'uomo e il cane", "it", ["uomo", "cane"]),
        ("Pas je u kući", "hr", ["pas", "kući"]),
        ("to be or not to be", "en", ["to", "be", "or", "not", "to", "be"]),
        ("?! 😀", "en", ["?! 😀"]),
        ("the 3.5 dogs", "zz", ["the", "3.5", "dogs"]),
        ("कुत्ता 狗跑", "zz", ["कुत्ता", "狗", "跑"]),
    ],
)
def test_content_words(text, lang, expected):
    assert splitting.content_words(splitting.split(text), lang) == expected


def test_the_language_is_guessed_from_common_and_grounded_words():
    texts = {"fr": "Le chien court dans la rue", "tr": "Bir adam gitar çalıyor", "nl": "Een hond rent op het gras"}
    assert {language.guess_language(splitting.split(text), {}): text for text in texts.values()} == texts
    assert language.guess_language(["fisarmonica"], {}) == "en"
    assert language.guess_language(["fisarmonica"], {"fisarmonica": {"it"}}) == "it"
