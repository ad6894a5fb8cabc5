"""Each formula of the paper, against figures worked by hand."""

from itertools import combinations, permutations
from math import sqrt

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from wordsight.similarity.methods import paper
from wordsight.similarity.methods.paper import MODELS, Word
from wordsight.similarity.methods.sentences import optimal_alignment
from wordsight.words.methods import visual

SEEDS = st.integers(0, 2**31)


def floats(*rows):
    return np.array(rows, np.float32)


# Cosines from A's images to B's: [1, 0.6, -1] and [0, 0.8, 0].
A = floats([1, 0], [0, 1])
B = floats([1, 0], [3, 4], [-2, 0])


@pytest.mark.parametrize(
    ("measure", "expected"),
    [
        (visual.avg_max, ((1 + 0.8) / 2 + (1 + 0.8 + 0) / 3) / 2),
        (visual.max_max, 1),
        (visual.sim_avg, (2 + 4) / (sqrt(2) * sqrt(20))),
        (visual.sim_max, (3 + 4) / (sqrt(2) * 5)),
    ],
)
def test_visual_measures(measure, expected):
    assert measure([A, B], [B]) == approx(floats([expected], [1]))
    assert measure([B], [B, A]) == approx(floats([1, expected]))


def test_dispersion_is_the_mean_distance_over_pairs():
    assert visual.dispersion(B) == approx((0.4 + 2 + 1.6) / 3)
    assert visual.dispersion(floats([1, 2], [2, 4])) == approx(0, abs=1e-6)
    assert visual.dispersion(floats([1, 2])) == 1


@given(SEEDS, st.integers(2, 9))
def test_dispersion_agrees_with_its_definition(seed, count):
    images = np.random.default_rng(seed).normal(size=(count, 5))
    distances = [1 - a @ b / np.linalg.norm(a) / np.linalg.norm(b) for a, b in combinations(images, 2)]
    assert visual.dispersion(images) == approx(np.mean(distances), abs=1e-5)


def test_largest_cluster_drops_the_other_sense():
    bats = floats([0, 1, 0.1], [1, 0, 0], [1, 0.1, 0], [0, 1, 0], [1, 0, 0.1], [0, 0, 1])
    assert visual.largest_cluster(bats).tolist() == [1, 2, 4]
    assert visual.largest_cluster(bats[:4]).tolist() == [0, 3]
    assert visual.largest_cluster(floats([1, 1], [1, 1], [1, 1])).tolist() == [0, 1, 2]


def test_optimal_alignment_is_not_greedy():
    similarities = floats([0.9, 0.8, 0.0], [0.7, 0.1, 0.2])
    assert optimal_alignment(similarities[None]) == approx([(1.5 / 2 + 1.5 / 3) / 2])


@given(SEEDS)
def test_optimal_alignment_is_the_best_of_all_pairings(seed):
    similarities = np.random.default_rng(seed).uniform(-1, 1, (3, 4))
    best = max(similarities[range(3), columns].sum() for columns in permutations(range(4), 3))
    assert optimal_alignment(similarities[None]) == approx([best * (1 / 3 + 1 / 4) / 2])


# To `c`: `a` has text cosine 0.6, AVG-MAX (0.8 + 0.7) / 2 and SIM-AVG 1.4 / sqrt(2); `b` has 0.8, 0.6 and 0.6.
FIRST = [Word("a", floats(1, 0), floats([1, 0], [0, 1]), 0.6), Word("b", floats(0, 1), floats([1, 0]), 0.2)]
SECOND = [Word("c", floats(0.6, 0.8), floats([0.6, 0.8]), 0.1)]
SIM_AVG = 1.4 / sqrt(2)
TXT_OA = 0.8 * 0.75
TXT_AGG = 1.4 / sqrt(2)
VIS_AGG = (SIM_AVG + 0.6) / sqrt(2 + sqrt(2))
MF_AVG = (SIM_AVG + 0.6 + 1.4) / sqrt((2 + sqrt(2) + 2) * 2)
BY_HAND = {
    "txt-oa": TXT_OA,
    "txt-agg": TXT_AGG,
    "vis-oa-avg-max": 0.75 * 0.75,
    "vis-agg-sim-avg": VIS_AGG,
    "ef-oa-avg": (SIM_AVG + 0.6) / 2 * 0.75,
    "mf-avg": MF_AVG,
    "lf-word-oa": (0.6 + 0.8) / 2 * 0.75,
    "lf-sent": (VIS_AGG + TXT_OA) / 2,
    "mf-avg-id": MF_AVG,
    "lf-word-oa-id": max(0.4 * 0.75 + 0.6 * 0.6, 0.8 * 0.6 + 0.2 * 0.8) * 0.75,
    "lf-sent-id": 0.6 * VIS_AGG + 0.4 * TXT_OA,
    "vis-oa-max-max": 0.8 * 0.75,
    "vis-oa-sim-avg": SIM_AVG * 0.75,
    "vis-oa-sim-max": SIM_AVG * 0.75,
}


@pytest.mark.parametrize("name", MODELS)
def test_each_model(name):
    assert paper.score(MODELS[name], FIRST, SECOND, threshold=0.5).sum() == approx(BY_HAND[name], abs=1e-6)


def test_selective_middle_fusion_drops_pictures_above_the_threshold():
    assert paper.score(MODELS["mf-avg-id"], FIRST, SECOND, threshold=0.39) == approx([0, TXT_AGG])


def test_middle_fusion_is_the_cosine_of_concatenated_means():
    first = np.mean([[sqrt(0.5), sqrt(0.5), 1, 0], [1, 0, 0, 1]], axis=0)
    second = np.array([0.6, 0.8, 0.6, 0.8])
    assert approx(first @ second / np.linalg.norm(first) / np.linalg.norm(second)) == MF_AVG


@pytest.mark.parametrize("name", ["vis-oa-avg-max", "ef-oa-avg", "lf-word-oa", "lf-word-oa-id", "lf-sent-id"])
def test_a_word_without_images_falls_back_to_its_text(name):
    assert paper.score(MODELS[name], FIRST, [SECOND[0]._replace(images=None)]) == approx([0, TXT_OA])


def test_a_word_without_a_vector_matches_only_itself():
    known, odd, odder = Word("dog", floats(1, 0)), Word("xq", None), Word("qx", None)
    assert paper.score(MODELS["txt-oa"], [known, odd], [odd, known]).sum() == approx(1)
    assert paper.score(MODELS["txt-agg"], [known, odd], [known, odder]).sum() == approx(0.5)
    assert paper.score(MODELS["txt-agg"], [odd], [odder]).sum() == 0


@given(SEEDS, st.sampled_from(list(MODELS)))
def test_models_are_symmetric_and_give_a_sentence_1_against_itself(seed, name):
    random = np.random.default_rng(seed)
    lexicon = [
        Word(str(number), random.random(4), random.random((number, 3)) if number > 1 else None, random.random())
        for number in range(6)
    ]
    first, second = ([lexicon[at] for at in random.integers(6, size=random.integers(1, 6))] for _ in range(2))
    model = MODELS[name]
    assert paper.score(model, first, second).sum() == approx(paper.score(model, second, first).sum(), abs=1e-5)
    assert paper.score(model, first, first[::-1]).sum() == approx(1, abs=1e-5)
