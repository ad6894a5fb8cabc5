from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.web import COMMONS, OPENVERSE, OPENVERSE_TOKENS, WIKIDATA, Reply, original, picture, thumbnail
from wordsight.errors import Unavailable
from wordsight.sources import commons, openverse, wikimedia
from wordsight.sources.download import downloader
from wordsight.sources.hits import Hit

both = pytest.mark.parametrize(("source", "path"), [(commons, COMMONS), (openverse, OPENVERSE)])


def images(count, start=0):
    return [b"image %d" % n for n in range(start, start + count)]


def fetched(hits, settings):
    return [downloader(settings).get(hit.url) for hit in hits]


@both
def test_results_come_in_rank_order_across_pages(web, configure, source, path):
    web.add_word("cat", images(90))
    assert fetched(source.search("cat", "en", 70, configure()), configure()) == images(70)
    assert len(web.asked(path)) == (2 if source is commons else 4)


@both
def test_few_results_or_none_are_no_error(web, configure, source, path):
    web.add_word("cat", images(3) * 2)
    assert len(source.search("cat", "en", 20, configure())) == 3
    assert source.search("the", "en", 20, configure()) == source.search('"*', "en", 20, configure()) == []
    assert len(web.asked(path)) == 2


@both
def test_a_word_cannot_carry_search_syntax(web, configure, source, path):
    source.search('cat" OR intitle:dog* \\', "en", 5, configure())
    query = web.asked(path)[0].query
    assert (query.get("gsrsearch") or query["q"]).endswith('"cat OR intitle:dog"')


@both
def test_a_throttled_search_waits_and_succeeds(web, configure, source, path):
    web.add_word("cat", images(1))
    lagged = Reply({"error": {"code": "maxlag", "info": "Waiting"}}, headers={"Retry-After": 1})
    web.script(path, lagged if source is commons else Reply(status=429, headers={"Retry-After": 1}))
    assert len(source.search("cat", "en", 5, configure())) == 1
    first, second = web.asked(path)
    assert second.time - first.time >= 1


@both
@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (Reply(status=403), "HTTP 403"),
        (Reply(status=429, headers={"Retry-After": 40_000}), "long pause"),
        (Reply(b"<html>Sign in to the network</html>"), "unexpected reply"),
        (Reply({"error": {"code": "badvalue", "info": "No."}}), "badvalue|unexpected reply"),
    ],
)
def test_a_failed_search_is_never_taken_for_an_empty_one(web, configure, source, path, reply, message):
    web.script(path, reply)
    with pytest.raises(Unavailable, match=message):
        source.search("cat", "en", 5, configure())


def test_commons_gives_the_thumbnail_unchanged_and_credit_as_plain_text(web, configure):
    web.add_word("cat", [picture(1)])
    url = web.words["cat"][0]
    expected = Hit(f"{web.url}{thumbnail(picture(1))}?utm_source=api", f"{url}.html", "CC BY-SA 4.0", "Ana & Luis")
    assert commons.search("cat", "en", 1, configure()) == [expected]


def test_commons_pages_may_lack_any_field(web, configure):
    styled = {"Credit": {"value": "<style>p{}</style><p>Own</p><p>work</p>"}, "Artist": {}}
    files = [
        {"url": "small", "mime": "image/png", "size": 9, "extmetadata": []},
        {"url": "huge", "mime": "image/jpeg", "size": 10**9},
        {"url": "odd", "mime": "image/x-xcf"},
        {"thumburl": "thumb", "extmetadata": styled},
    ]
    pages = [{"index": 0}, *({"index": index, "imageinfo": [file]} for index, file in enumerate(files, 1))]
    web.script(COMMONS, Reply({"query": {"pages": pages}}))
    hits = commons.search("cat", "en", 9, configure())
    assert hits == [Hit("small", None, None, None), Hit("thumb", None, None, "Own work")]


def test_a_foreign_word_finds_what_it_depicts_and_then_what_names_it(web, configure):
    web.add_entity("Gatorade", "es", "Q1")
    web.add_entity("gato", "es", "Q146")
    web.add_word("Q1", images(5, 50))
    web.add_word("Q146", images(2))
    web.add_word("gato", images(5, 1))
    assert fetched(commons.search("gato", "es", 4, configure()), configure()) == images(4)
    assert len(web.asked(WIKIDATA)) == 1


def test_wikimedia_gets_three_requests_at_once_and_ten_a_minute_without_a_contact(web, configure):
    web.delay_s = 0.1
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda word: commons.search(word, "es", 1, configure()), "abcdefgh"))
    assert web.most_at_once == 3
    assert [commons.api_limit(configure(contact=contact)).per_minute for contact in (None, "me")] == [10, 200]


def test_openverse_keeps_to_the_anonymous_depth_and_names_the_licence(web, configure):
    web.add_word("cat", images(300))
    hits = openverse.search("cat", "en", 300, configure())
    assert len(hits) == 240
    assert hits[0][1:] == (
        f"{web.words['cat'][0]}.html",
        "CC BY-SA 2.0",
        "A photo by Ana is licensed under CC BY-SA 2.0.",
    )


def test_openverse_is_sent_the_token(web, configure):
    web.tokens.add("t0ken")
    openverse.search("cat", "en", 1, configure(openverse_token="t0ken"))
    assert web.asked(OPENVERSE)[0].headers["Authorization"] == "Bearer t0ken"
    web.tokens.clear()
    with pytest.raises(Unavailable, match=r"12 hours.*WORDSIGHT_OPENVERSE_CLIENT_ID"):
        openverse.search("cat", "en", 1, configure(openverse_token="t0ken"))


def test_a_client_id_and_secret_get_one_token_and_another_when_it_is_refused(web, configure):
    web.add_word("cat", images(1))
    web.clients["me"] = "s3&cret=+"
    settings = configure(openverse_client_id="me", openverse_client_secret="s3&cret=+", openverse_token="expired")
    for expected_tokens in (1, 2):
        assert [len(openverse.search("cat", "en", 1, settings)) for _ in range(2)] == [1, 1]
        assert len(web.asked(OPENVERSE_TOKENS)) == expected_tokens
        web.tokens.clear()
    assert all("Authorization" in request.headers for request in web.asked(OPENVERSE))


def test_a_token_is_renewed_before_it_expires(web, configure):
    web.clients["other"], web.token_life_s = "secret", 30
    for _ in range(2):
        openverse.search("cat", "en", 1, configure(openverse_client_id="other", openverse_client_secret="secret"))
    assert [request.path for request in web.requests] == [OPENVERSE_TOKENS, OPENVERSE] * 2


@pytest.mark.parametrize("secret", ["hunter2", None])
def test_a_wrong_or_missing_secret_is_named_and_not_shown(web, configure, secret):
    with pytest.raises(Unavailable, match="WORDSIGHT_OPENVERSE_CLIENT_SECRET") as caught:
        openverse.search("cat", "en", 1, configure(openverse_client_id="nobody", openverse_client_secret=secret))
    assert "hunter2" not in str(caught.value)
    assert not web.asked(OPENVERSE)


@both
def test_wikimedias_files_come_as_standard_thumbnails_unless_they_are_narrower(web, configure, source, path):
    wide, narrow = images(2)
    web.add_word("cat", [wide, narrow], narrow=[narrow])
    assert fetched(source.search("cat", "en", 2, configure()), configure()) == [wide, narrow]
    assert [request.path for request in web.requests[1:]] == [thumbnail(wide), original(narrow)]


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("en/a/a9/Caf%C3%A9.JPG", "en/thumb/a/a9/Caf%C3%A9.JPG/330px-Caf%C3%A9.JPG"),
        ("commons/a/a9/Map.svg", "commons/thumb/a/a9/Map.svg/330px-Map.svg.png"),
        ("commons/a/a9/Scan.tif", "commons/thumb/a/a9/Scan.tif/lossy-page1-330px-Scan.tif.jpg"),
        ("commons/a/a9/Layers.xcf", None),
        ("commons/thumb/a/a9/Cat.jpg/500px-Cat.jpg", None),
        ("photos/cat.jpg", None),
    ],
)
def test_a_thumbnails_name_follows_the_files_type(path, expected):
    site = "https://wiki.example/wikipedia/"
    assert wikimedia.prefer_thumbnail(site + path, None) == site + (expected or path)


@pytest.mark.parametrize("files", [1, 51])
def test_a_files_old_versions_are_not_more_pictures(web, configure, files):
    web.add_word("cat", images(files))
    web.old_versions = 3
    assert len(commons.search("cat", "en", 60, configure())) == files


def test_a_word_is_not_taken_for_another_languages_homograph(web, configure):
    web.add_entity("pie", "en", "Q1")
    web.add_entity("pie", "es", "Q2")
    web.add_word("Q1", [b"pastry"])
    web.add_word("Q2", [b"foot"])
    assert fetched(commons.search("pie", "es", 1, configure()), configure()) == [b"foot"]
    web.script(WIKIDATA, Reply({"search": [{"id": "Q1", "match": {"language": "en", "text": "pie"}}]}))
    assert commons.search("pie", "es", 1, configure()) == []
