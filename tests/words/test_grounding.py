"""The `ground` job with a real extractor, against loopback servers, folders and collections."""

import hashlib
import io
import threading

import numpy as np
import pytest
from PIL import Image
from pytest import approx
from skimage import data

from tests.support.web import COMMONS, OPENVERSE, Reply, Web, picture, thumbnail
from wordsight.errors import BadInput, Forbidden
from wordsight.jobs import control
from wordsight.schemas.jobs import JobRequest
from wordsight.words import browsing, groundings, summaries
from wordsight.words.methods.cosine import cosines
from wordsight.words.methods.visual import dispersion
from wordsight.words.vocabulary import vocabulary


@pytest.fixture
def web(monkeypatch):
    """Every search and download of these tests goes here."""
    with Web() as web:
        for name, value in web.settings.items():
            monkeypatch.setenv(f"WORDSIGHT_{name.upper()}", value if isinstance(value, str) else ",".join(value))
        yield web


@pytest.fixture
def settings(web, monkeypatch, settings):
    monkeypatch.setenv("WORDSIGHT_WORD_EXTRACTOR", "small")
    monkeypatch.setattr("wordsight.store.store.RECENT_S", 0)
    return type(settings)()


def photo(name, shift=0):
    file = io.BytesIO()
    Image.fromarray(getattr(data, name)()[shift::2, shift::2]).save(file, "JPEG")
    return file.getvalue()


def ids(images):
    return [hashlib.sha256(image).hexdigest() for image in images]


def folder_of(root, **images_by_word):
    for word, images in images_by_word.items():
        (root / word).mkdir(parents=True, exist_ok=True)
        for number, image in enumerate(images):
            (root / word / f"{number}.jpg").write_bytes(image)
    return root


def features(client, word, lang, *names):
    found = client.features(names, words=[(word, lang)])[0]["features"]
    return [found[name]["value"] for name in names]


@pytest.mark.parametrize(("source", "api"), [("commons", COMMONS), ("openverse", OPENVERSE)])
def test_web_sources(cli, client, web, source, api):
    cats = [picture(seed) for seed in range(4)]
    web.add_word("cat", cats)
    web.script(api, Reply(b"", 429, {"Retry-After": 1}))
    job = cli("ground", "Cat", "zzz", "--source", source, "-n", 3, "--json").json
    assert job["counts"] == {"total": 2, "done": 1, "skipped": 1, "failed": 0}
    assert job["result"]["without_images"] == 1
    assert features(client, "cat", "en", "images") == [ids(cats[:3])]
    assert all(image["licence"] and image["attribution"] for image in client.images("words"))

    web.requests.clear()
    assert cli("ground", "cat", "--source", source, "-n", 3, "--json").json["counts"]["skipped"] == 1
    assert not web.requests
    cli("ground", "cat", "--source", source, "-n", 4)
    assert len(web.requests) - len(web.asked(api)) == 1
    assert features(client, "cat", "en", "images") == [ids(cats)]


def test_results_are_paged_and_other_languages_go_through_wikidata(cli, client, web):
    dogs = [picture(seed) for seed in range(22)]
    web.add_word("dog", dogs)
    cli("ground", "dog", "--source", "openverse", "-n", 30)
    assert features(client, "dog", "en", "images") == [ids(dogs)]
    web.add_entity("perro", "es", "Q144")
    web.add_word("Q144", dogs[:2])
    cli("ground", "perro", "--lang", "es")
    assert features(client, "perro", "es", "images") == [ids(dogs[:2])]


def test_a_word_fails_alone_and_can_be_retried(cli, web):
    for word, images in {"cat": [picture(1)], "dog": [picture(2), b"no image"], "owl": [b"<html>"]}.items():
        web.add_word(word, images)
    web.script(COMMONS, Reply({"error": {"code": "internal_api_error", "info": "Try later."}}))
    ran = cli("ground", "cat", "dog", "owl", "--json")
    assert (ran.code, ran.json["counts"]["done"], ran.json["result"]["images_lost"]) == (1, 1, 1)
    assert {group["cause"] for group in ran.json["failures"]} == {"image search failed", "not a whole image"}
    assert cli("jobs", "retry", ran.json["id"], "--json").json["counts"]["done"] == 2


@pytest.mark.parametrize("source", ["commons", "openverse"])
def test_files_that_wikimedia_holds_back_are_replaced_and_fail_no_other_word(cli, client, web, source):
    cats, dogs = [picture(seed) for seed in range(5)], [picture(5), picture(6)]
    web.add_word("cat", cats, narrow=cats[:1])
    web.add_word("dog", dogs)
    web.originals_throttled = True
    web.script(thumbnail(cats[1]), *[Reply(status=429)] * 9)
    assert cli("ground", "cat", "dog", "--source", source, "-n", 2, "--json").json["counts"]["done"] == 2
    assert [features(client, word, "en", "images")[0] for word in ("cat", "dog")] == [ids(cats[2:4]), ids(dogs)]


@pytest.mark.parametrize("again", ["retry", "ground"])
def test_a_throttled_word_is_not_complete(cli, client, web, again):
    cats = [picture(seed) for seed in range(3)]
    web.add_word("cat", cats)
    web.script(thumbnail(cats[1]), Reply(status=429, headers={"Retry-After": 600}))
    job = cli("ground", "cat", "--json").json
    assert (job["counts"]["failed"], job["failures"][0]["cause"].split(":")[0]) == (1, "throttled")
    assert features(client, "cat", "en", "images") == [ids(cats[::2])]
    command = ("jobs", "retry", job["id"]) if again == "retry" else ("ground", "cat")
    assert cli(*command, "--json").json["counts"]["done"] == 1
    assert features(client, "cat", "en", "images") == [ids(cats)]


def test_a_word_whose_download_timed_out_is_not_complete(cli, web, monkeypatch):
    def stall():
        yield b"x"
        answered.wait()

    answered = threading.Event()
    monkeypatch.setenv("WORDSIGHT_FETCH_DEADLINE_S", "2")
    web.add_word("cat", [picture(1), picture(2)])
    web.script(thumbnail(picture(2)), Reply(stall()))
    job = cli("ground", "cat", "--json").json
    answered.set()
    assert [group["cause"] for group in job["failures"]] == ["timed out"]


def test_a_throttled_refresh_keeps_the_set_that_the_word_had(cli, client, web):
    old, new = [picture(1), picture(2)], [picture(3), picture(4)]
    web.add_word("cat", old)
    cli("ground", "cat")
    web.add_word("cat", new)
    web.script(thumbnail(new[0]), Reply(status=429, headers={"Retry-After": 600}))
    assert cli("ground", "cat", "--refresh").code == 1
    assert features(client, "cat", "en", "images") == [ids(old)]


def test_a_service_that_is_away_stops_the_job(cli, web):
    web.script(COMMONS, *[Reply(b"", 403)] * 9)
    ran = cli("ground", *"abcdefghi")
    assert "HTTP 403" in ran.err
    assert (ran.code, len(web.requests)) == (1, 3)


def test_a_word_has_its_set_mean_max_and_dispersion(cli, client, both_modes, tmp_path):
    images = [picture(seed) for seed in range(3)]
    cli("ground", "sea horse", "--source", folder_of(tmp_path / "pool", Sea_Horse=images))
    vectors = client.vectors(ids(images), "small")
    found = features(client, "sea horse", "en", "set", "mean", "small.max", "dispersion", "small")
    for value, expected in zip(
        found, [vectors, vectors.mean(0), vectors.max(0), dispersion(vectors), found[1]], strict=True
    ):
        assert value == approx(expected, abs=1e-6)
    assert features(client, "sea horse", "es", "mean") == [None]
    with pytest.raises(BadInput, match="dispersion"):
        features(client, "sea horse", "en", "meen")


def test_a_word_keeps_its_other_images_when_one_is_deleted(cli, client, store, both_modes, tmp_path):
    def score(word):
        return client.similarity([(word, "owl")], model="vis-agg-sim-avg", langs=["zz", "zz"])[0]["score"]

    gone, *kept = [photo("rocket"), picture(1), picture(2)]
    pool = folder_of(tmp_path / "pool", cat=[gone, *kept], dog=[gone], owl=[picture(3)], twin=kept)
    cli("ground", "cat", "dog", "owl", "--lang", "zz", "--source", pool)
    before, vectors = score("cat"), client.vectors(ids(kept), "small")
    client.call("DELETE", f"/v1/images/{ids([gone])[0]}")

    version = groundings.extractor(store)
    listed = browsing.page(store, version, "", None, ("", ""), 9)
    assert {word.word: word.dispersion for word in listed} == approx({"cat": dispersion(vectors), "owl": 1})
    assert groundings.languages(store, version)[0]["words"] == 2
    assert features(client, "dog", "zz", "images", "mean") == [None, None]
    images, *found = features(client, "cat", "zz", "images", "set", "mean", "max", "dispersion")
    assert images == ids(kept)
    for value, expected in zip(found, [vectors, vectors.mean(0), vectors.max(0), dispersion(vectors)], strict=True):
        assert value == approx(expected, abs=1e-6)
    after = score("cat")
    cli("ground", "twin", "--lang", "zz", "--source", pool)
    assert before != after == approx(score("twin"))


def test_compact_removes_the_summaries_that_held_a_deleted_image(cli, client, store, both_modes, tmp_path):
    images = [picture(seed) for seed in range(3)]
    for count in (2, 3):
        cli("ground", "cat", "--source", folder_of(tmp_path / "pool", cat=images), "-n", count)
    client.call("DELETE", f"/v1/images/{ids(images)[0]}")
    assert cli("compact").code == 0
    digests = [summaries.digest_of(ids(some)) for some in (images[:2], images, images[1:])]
    for which in ("mean", "max"):
        assert list(summaries.get(store, groundings.extractor(store), which, digests)) == digests[2:]


def test_an_image_deleted_while_its_word_is_grounded_is_left_out(cli, client, store, tmp_path):
    images = [picture(1), picture(2)]
    cli("ground", "cat", "--source", folder_of(tmp_path / "pool", cat=images))
    read_before = dict(zip(ids(images), client.vectors(ids(images), "small"), strict=True))
    client.call("DELETE", f"/v1/images/{ids(images)[0]}")
    groundings.put(store, groundings.extractor(store), {("dog", "en"): read_before}, "folder")
    assert features(client, "dog", "en", "mean")[0] == approx(read_before[ids(images)[1]])


def test_pictures_join_words_that_text_cannot_and_no_old_score_is_served(cli, client, tmp_path):
    def score(model):
        return client.similarity([("the blick", "un fep")], model=model, langs=["en", "es"])[0]

    before = {model: score(model)["score"] for model in ("lf-sent-id", "vis-oa-avg-max", "mf-avg-id", "txt-oa")}
    cats = [photo("chelsea", shift) for shift in range(0, 40, 10)]
    pool = folder_of(tmp_path / "pool", blick=cats[:2], fep=cats[2:], cup=[photo("coffee"), photo("rocket")])
    cli("ground", "blick", "cup", "--source", pool)
    assert score("vis-oa-avg-max")["coverage"]["images"] == 0.5
    assert score("vis-oa-avg-max")["score"] == before["vis-oa-avg-max"]
    cli("ground", "fep", "--lang", "es", "--source", pool)
    assert score("txt-oa")["score"] == before.pop("txt-oa")
    assert all(score(model)["score"] > old + 0.1 for model, old in before.items())


def test_the_mean_photo_is_taken_away_once_enough_words_are_grounded(cli, client, tmp_path, monkeypatch):
    def score():
        return client.similarity([("one", "two")], model="vis-agg-sim-avg", langs=["zz", "zz"])[0]["score"]

    monkeypatch.setattr("wordsight.words.groundings.FEWEST_FOR_A_MEAN", 3)
    pool = folder_of(tmp_path / "pool", one=[picture(1)], two=[picture(2)], three=[photo("chelsea")])
    cli("ground", "one", "two", "--lang", "zz", "--source", pool)
    before = score()
    cli("ground", "three", "--lang", "zz", "--source", pool)
    means = np.array([features(client, word, "zz", "mean")[0] for word in ("one", "two", "three")])
    expected = [cosines(rows, rows)[0, 1] for rows in (means, means - means.mean(axis=0))]
    assert [before, score()] == approx(np.maximum(expected, 0), abs=1e-5)


def test_the_largest_cluster_is_kept(cli, client, tmp_path):
    cats = [photo("chelsea", shift) for shift in (0, 10, 20)]
    pool = folder_of(tmp_path / "pool", cat=[photo("rocket"), *cats, photo("coffee")])
    cli("ground", "cat", "--source", pool)
    (spread,) = features(client, "cat", "en", "dispersion")
    cli("ground", "cat", "--source", pool, "--largest-cluster")
    assert features(client, "cat", "en", "images") == [ids(cats)]
    assert features(client, "cat", "en", "dispersion")[0] < spread / 2


def test_a_collection_is_searched_in_any_language(cli, client, tmp_path):
    photos = [photo(name) for name in ("chelsea", "coffee", "rocket")]
    cli("ingest", folder_of(tmp_path / "pool", any=photos), "--collection", "pool", "--features", "none")
    options = ("--lang", "es", "--source", "collection:pool", "-n", 1)
    assert "backfill --features siglip2" in cli("ground", "gato", *options).err
    cli("backfill", "--features", "siglip2")
    assert cli("ground", "gato", "café", "cohete", *options).code == 0
    assert [features(client, word, "es", "images")[0][0] for word in ("gato", "café", "cohete")] == ids(photos)


def test_a_request_over_the_network_cannot_name_any_folder(store, tmp_path):
    request = JobRequest(kind="ground", params={"words": ["cat"], "source": str(tmp_path)})
    with pytest.raises(Forbidden):
        control.submit(store, request, trusted=False)


def test_a_mistyped_file_or_source_is_refused(cli):
    assert cli("ground", "wrods.txt").code == cli("ground", "cat", "--source", "comons").code == 2


PAIRS = 'sentence1,sentence2,score\n"The dog runs, 3 times.",El perro corre en la calle.,4\n'
ENGLISH, SPANISH = ["en:dog", "en:runs", "en:times"], ["es:perro", "es:corre", "es:calle"]


@pytest.mark.parametrize(
    ("text", "langs", "expected"),
    [
        ("Dog\nice cream\nhot dog\ndog\n", [], ["en:dog", "en:ice cream", "en:hot dog"]),
        ("perro\t120\ngato\t80\n", ["es"], ["es:perro", "es:gato"]),
        (PAIRS, [], ENGLISH + SPANISH),
        (PAIRS, ["en", "es"], ENGLISH + SPANISH),
        (PAIRS, ["es"], SPANISH),
        ('{"sentence1": "The dog", "sentence2": "The cat"}\n', ["en"], ["en:dog", "en:cat"]),
    ],
)
def test_vocabulary_of_word_lists_and_pairs(tmp_path, text, langs, expected):
    (tmp_path / "input.txt").write_text(text)
    assert [f"{lang}:{word}" for word, lang in vocabulary(tmp_path / "input.txt", [], langs)] == expected


def test_retry_reads_a_folder_again_for_the_words_that_failed(client, tmp_path):
    folder = folder_of(tmp_path / "words", cat=[photo("chelsea")], cup=[b"not an image"])
    job = client.run("ground", {"words": ["cat", "cup"], "source": str(folder)})
    assert client.wait(client.retry(job["id"]))["failures"] == job["failures"] != []
    folder_of(folder, cup=[photo("coffee")])
    assert client.wait(client.retry(job["id"]))["counts"] == {"total": 2, "done": 2, "skipped": 0, "failed": 0}
