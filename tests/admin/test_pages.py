import io
import re
from contextlib import closing
from multiprocessing.connection import Listener

import numpy as np
import pytest
from PIL import Image
from pydantic import SecretStr
from sqlalchemy import event

from benchmarks.rig import Rig
from tests.support.pages import Visitor
from tests.support.pictures import add_pictures, add_vectors, jpeg, vector_of
from wordsight.images import extraction
from wordsight.inference import probe
from wordsight.inference.remote import RemoteInfer
from wordsight.store import features, images, keys, models, tables
from wordsight.store.store import open_store
from wordsight.words import groundings
from wordsight_web.admin.pages import playground
from wordsight_web.admin.pages.playground import turned_on_scene
from wordsight_web.admin.wording import prose

MARKUP = "<x-marked a='1'>\"&amp;{{7*7}}"


def ground(store, sets):
    version = add_vectors(store, {image for ids in sets.values() for image in ids}, "vgg16")
    groundings.put(
        store, version, {key: {image: vector_of(image) for image in ids} for key, ids in sets.items()}, "folder"
    )


def train(store, name="mine", **record):
    return models.save(store, "rerank", name, "reranker", {"weights": np.zeros(2)}, record)


def test_an_empty_store_says_what_to_do_next(both_modes, admin):
    pages = admin.crawl()
    assert {page.status for page in pages.values()} == {200}
    for path, advice in [
        ("/admin", "No jobs yet"),
        ("/admin/collections", "Ingest a folder"),
        ("/admin/images", "Ingest a folder of photos"),
        ("/admin/words", "Ground a word list"),
        ("/admin/models", "Nothing is trained yet"),
    ]:
        assert advice in pages[path].text


def test_every_page_keeps_users_text_as_text_and_loads_nothing_from_outside(both_modes, admin, store, client, tmp_path):
    described = {"external_id": MARKUP, "url": "javascript:alert(1)", "licence": MARKUP, "attribution": MARKUP}
    labels = {"objects": [{"label": MARKUP}], "captions": [MARKUP], "words": [{"text": MARKUP, "box": [0, 0, 9, 9]}]}
    described |= {"columns": {MARKUP: MARKUP}, "types": {MARKUP: "text"}, "labels": labels, "labelled_in": MARKUP}
    images.add(store, MARKUP, [image := images.Incoming(MARKUP, jpeg(1), **described)])
    for name, value in {"objects": [{"label": MARKUP, "score": 0.5}], "caption": MARKUP}.items():
        features.put(store, extraction.as_configured(store, name), {image.id: value})
    ground(store, {(MARKUP, "en"): [image.id], ("a/b?c#d:e", "es"): [image.id]})
    train(store, data={MARKUP: [MARKUP]}, curves={MARKUP: [0.9, None, 0.4]}, metrics={MARKUP: {MARKUP: 1.5}})
    keys.create(store, MARKUP, ["score"])
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / f"{MARKUP}.jpg").write_text(MARKUP)
    job = client.wait(client.submit("ingest", {"source": str(tmp_path / "in"), "collection": MARKUP, "features": []}))

    pages = admin.crawl()
    assert {page.status for page in pages.values()} == {200}
    for path in ("", "/collections", "/images", "/words", "/keys", f"/jobs/{job['id']}", "/models/rerank/mine@1"):
        assert MARKUP in pages[f"/admin{path}"].text, path
    assert pages[f"/admin/images/{image.id}"].text.count(MARKUP) >= 12
    pages["refused"] = admin.get("/admin/images", collection=f"no {MARKUP}", text=MARKUP)
    for address, page in pages.items():
        assert "default-src 'none'" in page.reply.headers["Content-Security-Policy"]
        assert not any(tag == "x-marked" or {"a", "style"} & own.keys() for tag, own in page.tags), address
        assert all(re.match(r"/\w|[?#]", target) for target in page.values("href") + page.values("src")), address


@pytest.mark.parametrize(
    ("path", "status", "message"),
    [
        ("/admin/nowhere", 404, "There is no page at /admin/nowhere."),
        ("/admin/jobs/abc", 404, "There is no job 'abc'."),
        ("/admin/jobs/new/abc", 422, "Choose from: add-texts, align-vectors"),
        ("/admin/jobs?status=odd", 422, "status: Input should be"),
        ("/admin/images/abc", 404, "There is no image abc."),
        ("/admin/images/abc/small.jpg", 404, "There is no image abc."),
        ("/admin/images?cursor=x", 422, "cursor:"),
        ("/admin/images?collection=abc", 404, "There is no collection named 'abc'."),
        ("/admin/words?prefix=%00", 422, "NUL"),
        ("/admin/words/compare?word=en:dog", 404, "not grounded"),
        ("/admin/models/rerank/abc", 404, "There is no rerank model 'abc'."),
        ("/admin/models/odd/default", 422, "task:"),
        ("/admin/files/abc", 404, "There is no file abc."),
    ],
)
def test_a_wrong_address_gets_a_page_that_names_the_cause(admin, path, status, message):
    page = admin.get(path)
    assert page.status == status
    assert message in page.text


def test_the_overview_never_counts_images(admin, store):
    add_vectors(store, add_pictures(store, range(4))[:1])
    statements = []
    event.listen(store.db.engine, "before_cursor_execute", lambda *call: statements.append(call[2]))

    def reads_images(path):
        statements.clear()
        assert admin.get(path).status == 200
        return any(re.search(r"\b(members|features|images|items)\b", statement) for statement in statements)

    assert not any(map(reads_images, ["/admin", "/admin/jobs", "/admin/collections"]))
    assert "resnet50 25% Backfill 3" in admin.get("/admin/collections").text
    add_pictures(store, [9], "later")
    assert "later 1 image" in admin.get("/admin/collections").text


def test_a_clusters_overview_shows_workers_and_what_is_away(servers):
    with Rig(servers, api_key="for-tests", flower_url="http://127.0.0.1:5555") as rig:
        visitor = Visitor(rig.store)
        page = visitor.sign_in("for-tests")
        assert "No worker is running" in page.text
        assert "http://127.0.0.1:5555" in page.values("href")
        rig.add_workers(1, "--queues", "fetch")
        page = visitor.get("/admin")
        assert "Fetch queue 0 waiting, 0 running 1 live Extract queue 0 waiting, 0 running no worker" in page.text
        assert "fetch idle" in page.text
        servers.redis.kill()
        page = visitor.get("/admin")
        assert "Database PostgreSQL answers" in page.text
        assert "Broker Redis not answering" in page.text


def test_the_gallery_pages_through_a_collection(admin, store):
    add_pictures(store, range(50), "many")
    add_pictures(store, [99], "other")
    first = admin.get("/admin/images", collection="many")
    second = admin.get(next(own["href"] for _, own in first.tags if own.get("rel") == "next"))
    assert re.findall(r"(\d+)\.jpg", first.text + second.text) == [f"{seed:03}" for seed in reversed(range(50))]


def test_a_photo_is_searched_in_the_chosen_collection_and_not_stored(admin, store):
    extraction.fill(store, extraction.targets(store, ["small"]), add_pictures(store, range(5)))
    add_pictures(store, [1, 3], "chosen")
    page = admin.post("/admin/images/like", file=(io.BytesIO(jpeg(3, (120, 80))), "mine.jpg"), collection="chosen")
    assert re.search(r"Clear 003\.jpg [01]\.\d\d 001\.jpg 0\.\d\d$", page.text)
    assert page.typed["collection"] == ["chosen"] * 2  # In the search form and in the photo form.
    assert len(store.db.all(tables.images.select())) == 5
    assert "not an image" in admin.post("/admin/images/like", file=(io.BytesIO(b"text"), "mine.jpg")).text
    page = admin.get("/admin/images", text="a dog")
    assert page.typed["text"] == ["a dog"]
    assert "Backfill siglip2" in page.text


def test_a_picture_is_upright_small_and_holds_nothing_of_the_file_until_deleted(admin, store):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (1600, 800), "red").save(file := io.BytesIO(), "JPEG", exif=exif, comment=MARKUP)
    images.add(store, "default", [image := images.Incoming("turned.jpg", file.getvalue())])
    reply = admin.http.get(path := f"/admin/images/{image.id}/small.jpg")
    assert Image.open(io.BytesIO(reply.data)).size == (200, 400)
    assert MARKUP.encode() not in reply.data
    assert reply.cache_control.private
    assert "Deleted the image" in admin.post(f"/admin/images/{image.id}/delete").text
    assert admin.http.get(path).status_code == 404


def test_a_word_opens_beside_the_words_that_share_its_images(both_modes, admin, store):
    ids = add_pictures(store, range(8))
    ground(store, {("dog", "en"): ids[:4], ("perro", "es"): ids[:4], ("gato", "es"): ids[3:6], ("tè", "it"): ids[6:]})
    page = admin.get("/admin/words/compare", word="en:dog")
    assert page.typed["word"] == ["en:dog", "es:perro"]
    assert page.text.count("Looks like dog 1.00") == 2
    dispersion = groundings.find(store, groundings.extractor(store), [("dog", "en")])["dog", "en"].dispersion
    assert f"Dispersion {dispersion:.2f}" in page.text
    assert admin.get("/admin/words/compare", word="en:dog", text=" Tè", lang="it").typed["word"] == ["en:dog", "it:tè"]
    refused = admin.get("/admin/words/compare", word="en:dog", text="cane", lang="it")
    assert (refused.status, refused.typed["text"]) == (404, ["cane"])


def test_listed_words_have_pages_after_an_image_is_deleted(admin, store):
    ids = add_pictures(store, range(3))
    ground(store, {("dog", "en"): ids, ("cat", "en"): ids[:1]})
    admin.post(f"/admin/images/{ids[0]}/delete")
    (link,) = [link for link in admin.get("/admin/words").values("href") if "compare" in link]
    assert ("dog" in link, "2 found" in admin.get(link).text) == (True, True)


def test_words_are_paged_and_found_by_their_start(both_modes, admin, store):
    ids = add_pictures(store, range(2))
    ground(store, {(f"w{number:02}", lang): ids for number in range(15) for lang in ("en", "es")})
    first = admin.get("/admin/words")
    second = admin.get(next(own["href"] for _, own in first.tags if own.get("rel") == "next"))
    listed = re.findall(r"(w\d\d) (e[ns])", first.text + second.text)
    assert listed == [(f"w{number:02}", lang) for number in range(15) for lang in ("en", "es")]
    assert len(re.findall(r"w1\d es", admin.get("/admin/words", prefix="W1", lang="es").text)) == 5
    assert "No grounded word begins like that" in admin.get("/admin/words", prefix="%").text


def test_promote_and_roll_back(admin, store):
    train(store, seed=7, data={"files": ["lists.jsonl"]}, curves={"training loss": [3, 2, 1]})
    page = admin.get("/admin/models/rerank/mine")
    assert "Trained on files lists.jsonl" in page.text
    assert page.values("points") == ["0.0,0.0 50.0,50.0 100.0,100.0"]
    page = admin.post("/admin/models/promote", task="rerank", reference="mine@1")
    assert models.aliases(store) == {("rerank", "default"): "mine@1"}
    page = admin.post("/admin/models/roll-back", task="rerank", promotion=page.typed["promotion"])
    assert ("Roll back" in page.text, "points at default@built-in again" in page.text) == (False, True)
    assert models.aliases(store) == {}


def test_a_stale_page_rolls_back_nothing(both_modes, admin, store):
    for name in ("first", "second"):
        train(store, name)
        shown = admin.post("/admin/models/promote", task="rerank", reference=name).typed["promotion"]
    assert admin.post("/admin/models/roll-back", task="rerank", promotion=shown).status == 200
    again = admin.post("/admin/models/roll-back", task="rerank", promotion=shown)
    assert (again.status, "Nothing was rolled back" in again.text) == (409, True)
    assert models.aliases(store) == {("rerank", "default"): "first@1"}


def test_lists_of_models_name_versions_and_keep_the_built_in_default(admin, store):
    models.promote(store, "rerank", "default", train(store))
    photo_tab = admin.get("/admin/playground")
    assert {"default", "default@built-in", "mine@1"} <= set(photo_tab.offered["model"])
    assert "default → mine@1 accurate → mine@1" in photo_tab.text
    assert "default → mine@1 mine@1 default@built-in" in admin.get("/admin/jobs/new/evaluate", variant="rerank").text
    links = admin.get("/admin/models/rerank/default@built-in").values("href")
    assert any(link.endswith("models=default&models=default@built-in") for link in links)


def test_an_evaluation_names_the_version_that_an_alias_led_to(admin, store):
    shown = [
        {"title": "Rows", "columns": ["model", "full"], "rows": [["default", "71.9"], ["default, shuffled", "70.0"]]},
        {"title": "Columns", "columns": ["score", "default"], "rows": [["0.9", "88%"]]},
    ]
    result = {"task": "rerank", "models": {"default": train(store).reference}, "tables": shown}
    row = {"id": "ab", "kind": "evaluate", "params": {"task": "rerank"}, "trusted": True, "status": "succeeded"}
    with store.db.write() as connection:
        connection.execute(tables.jobs.insert().values(**row, result=result, finished_at=1))
    for path in ("/admin/models", "/admin/models/rerank/mine@1", "/admin/jobs/ab"):
        text = admin.get(path).text
        assert "default → mine@1 71.9 default → mine@1, shuffled 70.0 Columns score default → mine@1" in text, path
    assert "71.9" not in admin.get("/admin/models/rerank/default").text


def test_a_feature_that_no_image_has_is_no_gap(admin, store):
    (image,) = add_pictures(store, [1])
    version = extraction.as_configured(store, "caption")
    features.put(store, version, {image: features.Failed("no model")})
    assert "caption" not in admin.get("/admin/collections").text
    features.put(store, version, dict.fromkeys(add_pictures(store, [2], "other"), "A cat."))
    assert "caption 0% Backfill 1" in admin.get("/admin/collections").text


def test_a_key_form_sent_twice_makes_one_key(both_modes, admin, store):
    typed = admin.get("/admin/keys").typed | {"name": "shop"}
    first, second = (admin.post("/admin/keys", **typed) for _ in range(2))
    assert (first.status, second.status, "was made already" in second.text) == (200, 409, True)
    assert [key.name for key in keys.every(store)] == ["operator", "shop"]


def test_the_root_leads_to_the_dashboard(admin):
    assert admin.get("/").path == "/admin"


def test_the_overview_says_when_the_inference_process_or_the_runner_is_away(store, tmp_path, monkeypatch):
    monkeypatch.setattr(probe, "PATIENCE_S", 0.1)
    visitor = Visitor(store, RemoteInfer(tmp_path / "socket"))
    page = visitor.sign_in(keys.create(store, "operator", ["admin"])[1])
    assert "Inference process not answering Job runner not answering" in page.text
    with Listener(str(tmp_path / "socket")):  # It is there, but hangs.
        assert "Inference process not answering" in visitor.get("/admin").text


@pytest.mark.parametrize(
    ("message", "said", "link"),
    [
        ("Is --lang right? Give --id-column.", "Is “Lang” right? Give “Id column”.", None),
        ("a --lang.csv and b--lang and --odd stay", "a --lang.csv and b--lang and --odd stay", None),
        ("There is no job 'a'. See `wordsight jobs list`.", "There is no job 'a'.", None),
        ("Run `wordsight migrate --force`.", "Run wordsight migrate --force.", None),
        ("Make one with `wordsight texts add`.", "Make one with the Add texts form.", "add-texts"),
        (
            "Run `wordsight backfill --features siglip2 --collection <my> shop`.",
            "Use the Backfill form.",
            "backfill?features=siglip2&collection=%3Cmy%3E+shop",
        ),
        (
            "To serve it: wordsight backfill --features a@1 --switch",
            "To serve it: the Backfill form",
            "backfill?features=a@1&switch=on",
        ),
        (
            "Use it with --model a@1, or make it the default: wordsight models promote a@1",
            "Use it as a@1, or promote it on the Models page.",
            None,
        ),
    ],
)
def test_messages_are_worded_for_the_page(admin, message, said, link):
    with admin.app.test_request_context():
        markup = prose(message)
    assert markup.striptags() == said
    assert re.findall('href="/admin/jobs/new/(.*?)"', markup.unescape()) == [link] * bool(link)


@pytest.mark.parametrize(
    ("candidates", "reason"),
    [
        ([{"text": "stock", "signals": {"language": 2}}], None),
        ([{"text": "stock", "signals": {"recogniser": 0}}], "likeliest whole word"),
        ([{"text": "stook", "signals": {}}, {"text": "stock", "signals": {"recogniser": -1}}], "won their vote"),
        ([{"text": "stack", "signals": {"language": 2}}], "won their vote"),
    ],
)
def test_every_changed_word_has_a_reason(admin, monkeypatch, candidates, reason):
    word = {"text": "stock", "recognised": "stook", "score": 0.9, "box": [0, 0, 9, 9], "line": 0, "page": 0}
    words = [word | {"alternatives": [], "candidates": candidates}]
    reading = {"words": words, "unread": [], "pages": [{"width": 96, "height": 64}]}
    monkeypatch.setattr(playground, "read_photo", lambda *_: reading)
    text = admin.post("/admin/playground", file=(io.BytesIO(jpeg(1)), "sign.jpg")).text
    assert (reason or "How common it is +2.00") in text
    assert ("How common it is" in text) == (reason is None)
    assert "re-ranked by default@built-in" in text


def test_a_key_is_shown_once_and_works_until_revoked(admin, store):
    refused = admin.post("/admin/keys", name="shop")
    assert (refused.status, refused.typed["name"]) == (422, ["shop"])
    page = admin.post("/admin/keys", name="shop", scopes=["score", "jobs"])
    (token,) = re.findall(r"ws_\w{8}_\w{48}", page.text)
    assert page.reply.cache_control.no_store
    assert token not in admin.get("/admin/keys").text

    def status(path):
        return admin.http.get(path, headers={"Authorization": f"Bearer {token}"}).status_code

    assert (status("/v1/jobs"), status("/v1/keys")) == (200, 403)
    admin.post(f"/admin/keys/{token[3:11]}/revoke")
    assert status("/v1/jobs") == 401


@pytest.mark.parametrize(
    ("fields", "message"),
    [({"second": " "}, "Type both sentences."), ({"model": "absent"}, "There is no similarity model 'absent'.")],
)
def test_refused_sentences_stay_in_their_fields(admin, fields, message):
    page = admin.post("/admin/playground/sentences", **{"first": MARKUP, "second": "b"} | fields)
    assert message in page.text
    assert page.typed["first"] == [MARKUP]


@pytest.mark.parametrize(("size", "message"), [(9, "not an image"), (2 << 20, "1 MB"), (10 << 20, "MAX_IMAGE_MB")])
def test_the_playground_refuses_what_is_no_photo(settings, size, message):
    with closing(open_store(settings.model_copy(update={"api_key": SecretStr("key"), "max_image_mb": 1}))) as store:
        visitor = Visitor(store)
        visitor.sign_in("key")
        assert message in visitor.post("/admin/playground", file=(io.BytesIO(bytes(size)), "photo.jpg")).text


@pytest.mark.parametrize(
    ("signals", "is_decided"),
    [
        ({"recogniser": -1, "language": 0.5, "photo": 0.8}, True),
        ({"recogniser": -1, "language": 3, "photo": 0.8}, False),
        ({"recogniser": -1, "lexicon": 2, "context": -0.5}, False),
    ],
)
def test_the_scene_decides_only_a_change_that_needed_it(signals, is_decided):
    assert turned_on_scene({"text": "a", "candidates": [{"text": "a", "signals": signals}]}) is is_decided
