import gzip
import itertools
import shutil
import ssl
import subprocess
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from email.utils import formatdate

import pytest

from tests.support.web import Reply, Web, original, picture, thumbnail
from wordsight.sources.download import Downloader, downloader, host_limit
from wordsight.sources.failures import FetchFailed


@pytest.fixture
def start(configure):
    with ExitStack() as stack:
        yield lambda **changes: stack.enter_context(closing(Downloader(configure(**changes))))


def failure(fetcher, url):
    with pytest.raises(FetchFailed) as caught:
        fetcher.get(url)
    return caught.value


def trickle(start=b""):
    yield start
    while True:
        yield b"x"
        time.sleep(0.02)


def test_downloads_share_one_connection_and_name_the_operator(web, start):
    fetcher = start()
    assert [fetcher.get(web.add(f"/{n}", b"%d" % n)) for n in range(5)] == [b"0", b"1", b"2", b"3", b"4"]
    assert web.connections == 1
    assert web.requests[0].headers["User-Agent"].endswith(" (tests@example.org)")


def test_each_host_keeps_its_connection(web, start):
    fetcher, url = start(allowed_hosts=["127.0.0.1"]), web.add("/a", b"photo")
    for host in ("127.0.0.1", "localhost") * 3:
        fetcher.get(url.replace("127.0.0.1", host))
    assert web.connections == 2


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl makes the certificate")
def test_https_needs_a_trusted_certificate_for_the_name(start, tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(["openssl", *request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    secure = Web()
    secure.socket = context.wrap_socket(secure.socket, server_side=True)
    with secure:
        url = secure.add("/a", b"photo").replace("http:", "https:")
        assert failure(start(), url).cause == "certificate not trusted"
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert start().get(url) == b"photo"
        assert failure(start(), url.replace("127.0.0.1", "localhost")).cause == "certificate not trusted"


def test_a_process_has_one_downloader_for_equal_settings(configure):
    assert downloader(configure()) is downloader(configure()) is not downloader(configure(allowed_hosts=[]))


def test_spaces_and_accents_in_a_url_are_sent_encoded(web, start):
    assert start().get(web.add("/año nuevo.jpg", b"photo")) == b"photo"


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]"])
def test_an_address_that_is_not_public_is_never_connected_to(web, start, host):
    error = failure(start(allowed_hosts=[]), f"http://{host}:{web.server_port}/a.jpg")
    assert "WORDSIGHT_ALLOWED_HOSTS" in error.cause
    assert web.connections == 0


def test_a_redirect_is_checked_like_the_first_address(web, start):
    with Web() as inside:
        url = web.script("/a", Reply(status=302, headers={"Location": inside.add("/secret", b"secret")}))
        error = failure(start(allowed_hosts=[f"127.0.0.1:{web.server_port}"]), url)
        assert "not public" in error.cause
        assert inside.connections == 0


def test_a_proxy_variable_does_not_get_round_the_check(web, start, monkeypatch):
    with Web() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        assert start().get(web.add("/a", b"photo")) == b"photo"
        assert proxy.connections == 0


def test_redirects_are_followed_and_a_token_stays_with_its_host(web, start):
    with Web() as other:
        web.script("/b", Reply(status=307, headers={"Location": other.add("/c", b"photo")}))
        url = web.script("/a", Reply(status=301, headers={"Location": "b"}))
        assert start().get(url, headers={"Authorization": "Bearer t"}) == b"photo"
        assert ["Authorization" in request.headers for request in web.requests + other.requests] == [True, True, False]


def test_a_redirect_loop_ends(web, start):
    url = web.script("/a", *[Reply(status=302, headers={"Location": "/a"})] * 20)
    assert failure(start(), url).cause == "too many redirects"


def test_only_http_is_fetched(web, start, tmp_path):
    (secret := tmp_path / "secret").write_text("secret")
    redirect = web.script("/a", Reply(status=302, headers={"Location": secret.as_uri()}))
    for url in (secret.as_uri(), redirect, "", "photo.jpg"):
        assert failure(start(), url).cause == "not an http or https URL"


@pytest.mark.parametrize("head", [b"HTTP/1.1 200 OK\r\n\r\n", b"HTTP/1.1 200 OK\r\nX-Slow: "], ids=["body", "headers"])
def test_the_deadline_ends_a_trickle(web, start, head):
    error = failure(start(fetch_deadline_s=0.4), web.script("/a", Reply(trickle(head), status=0)))
    assert (error.cause, error.host) == ("timed out", "127.0.0.1")


@pytest.mark.parametrize(
    "reply",
    [
        Reply(itertools.repeat(bytes(65_536))),
        Reply(trickle(), headers={"Content-Length": 1 << 40}),
        Reply(gzip.compress(bytes(8 << 20)), headers={"Content-Encoding": "gzip"}),
    ],
    ids=["endless", "announced", "compressed"],
)
def test_the_byte_cap_holds(web, start, reply):
    assert failure(start(max_image_mb=1), web.script("/a", reply)).cause.startswith("larger than 1 MB")


@pytest.mark.parametrize(
    ("encoding", "encode"),
    [
        *((odd, bytes) for odd in ("UTF-8", "aws-chunked", "binary", "base64", "none", "", "gzip", "deflate", "br")),
        *((name, gzip.compress) for name in ("gzip", "GZIP", "x-gzip", "gzip, aws-chunked", "aws-chunked,gzip")),
        ("deflate", zlib.compress),
    ],
)
def test_an_image_arrives_whatever_content_encoding_says(web, start, encoding, encode):
    url = web.script("/a", Reply(encode(picture(1)), headers={"Content-Encoding": encoding}))
    assert start().get(url) == picture(1)


def test_a_form_stays_with_its_host(web, start):
    with Web() as other:
        url = web.script("/a", Reply(status=307, headers={"Location": other.add("/b", b"reply")}))
        start().get(url, form={"secret": "hunter2"})
        assert [request.query for request in web.requests + other.requests] == [{"secret": "hunter2"}, {}]


def test_a_missing_file_is_asked_for_once(web, start):
    assert str(failure(start(), f"{web.url}/gone.jpg?token=secret")) == "HTTP 404 (127.0.0.1)"
    assert len(web.requests) == 1


def test_passing_faults_are_tried_again_after_a_growing_wait(web, start):
    web.script("/a", Reply(status=502), Reply(iter([b"ph"]), headers={"Content-Length": 5}))
    assert start().get(web.add("/a", b"photo")) == b"photo"
    first, second, third = (request.time for request in web.requests)
    assert second - first > 0.3 and third - second > 0.7


def test_a_lasting_fault_fails_after_three_tries(web, start):
    assert failure(start(), web.script("/a", *[Reply(status=500)] * 9)).cause == "HTTP 500"
    assert len(web.requests) == 3


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_pauses_the_whole_host(web, start, as_date):
    wait = formatdate(time.time() + 3, usegmt=True) if as_date else 1
    web.script("/0", Reply(status=429, headers={"Retry-After": wait}))
    fetcher = start(fetch_per_host=1)
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(fetcher.get, [web.add(f"/{n}", b"photo") for n in range(3)])) == [b"photo"] * 3
    refused = web.asked("/0")[0].time
    assert all(request.time >= refused + 1 for request in web.requests if request.time > refused)


def test_a_long_pause_fails_the_hosts_items_without_asking_again(web, start):
    fetcher = start()
    web.script("/a", Reply(status=429, headers={"Retry-After": 3000}))
    assert all("long pause" in failure(fetcher, web.add(path, b"photo")).cause for path in ("/a", "/b"))
    assert len(web.requests) == 1


def test_a_pause_for_wikimedias_originals_leaves_its_thumbnails_open(web, start):
    fetcher, web.originals_throttled = start(), True
    web.add_word("cat", [b"a", b"b"])
    assert all("long pause" in failure(fetcher, url).cause for url in web.words["cat"])
    assert fetcher.get(web.url + thumbnail(b"a")) == b"a"
    assert [request.path for request in web.requests] == [original(b"a"), thumbnail(b"a")]


def test_one_unrenderable_thumbnail_fails_alone_but_three_in_a_row_pause_the_host(web, start):
    fetcher, good = start(), web.add(thumbnail(b"good"), b"good")
    bad = [web.script(thumbnail(b"%d" % n), *[Reply(status=429, headers={"Retry-After": 600})] * 2) for n in range(3)]
    for url in bad:
        assert failure(fetcher, url).passing
        assert fetcher.get(good) == b"good"
    web.requests.clear()
    assert all("long pause" in failure(fetcher, url).cause for url in [*bad, good])
    assert len(web.requests) == 3


def test_a_host_gets_its_limit_and_no_more(web, start):
    web.delay_s = 0.1
    with ThreadPoolExecutor(12) as pool:
        list(pool.map(start(fetch_per_host=3).get, [web.add("/a", b"photo")] * 12))
    assert web.most_at_once == 3


def test_wikimedias_media_hosts_share_two_downloads(configure):
    upload, thumb = (host_limit(f"{name}.wikimedia.org", configure()) for name in ("upload", "thumb"))
    assert upload == thumb and upload.at_once == 2


@pytest.mark.parametrize("status", [200, 429])
def test_a_cancelled_job_ends_a_transfer_or_a_wait(web, start, status):
    def check():
        if web.requests and time.monotonic() > web.requests[0].time + 0.2:
            raise InterruptedError

    url = web.script("/a", Reply(trickle() if status == 200 else b"", status, {"Retry-After": 100}))
    with pytest.raises(InterruptedError):
        start().get(url, check=check)
