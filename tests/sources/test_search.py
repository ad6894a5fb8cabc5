from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.web import COMMONS, OPENVERSE, WIKIDATA, Reply, picture
from wordsight.errors import Unavailable
from wordsight.sources import commons, openverse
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
    expected = Hit(f"{url}?utm_source=api", f"{url}.html", "CC BY-SA 4.0", "Ana & Luis")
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
    assert hits[0][1:] == (f"{hits[0].url}.html", "CC BY-SA 2.0", "A photo by Ana is licensed under CC BY-SA 2.0.")


def test_openverse_is_sent_the_token(web, configure):
    openverse.search("cat", "en", 1, configure(openverse_token="t0ken"))
    assert web.asked(OPENVERSE)[0].headers["Authorization"] == "Bearer t0ken"
