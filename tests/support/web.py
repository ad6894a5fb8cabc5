"""Loopback stand-ins for an image host, Commons, Wikidata and Openverse, keeping their published contracts.

with Web() as web:
    web.add_word("cat", [picture(1), picture(2)])
    settings = Settings(home=..., **web.settings)
"""

import hashlib
import io
import json
import random
import re
import threading
import time
from collections import defaultdict, deque
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

from PIL import Image

COMMONS = "/commons/api.php"
WIKIDATA = "/wikidata/api.php"
OPENVERSE = "/openverse/v1/images/"


def picture(seed, size=(64, 48), format="JPEG"):
    """An image file that differs with each seed."""
    blobs = Image.frombytes("RGB", (4, 3), random.Random(seed).randbytes(36))
    file = io.BytesIO()
    blobs.resize(size, Image.Resampling.BICUBIC).save(file, format)
    return file.getvalue()


@dataclass
class Reply:
    body: object = b""
    """Bytes, a dict to send as JSON, or an iterator of bytes to send with no length."""
    status: int = 200
    headers: dict = field(default_factory=dict)
    delay_s: float = 0


@dataclass
class Request:
    path: str
    query: dict
    headers: dict
    time: float


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with self.server.lock:
            self.server.connections += 1
        with suppress(OSError):
            super().handle()

    def do_GET(self):
        web, url = self.server, urlsplit(self.path)
        request = Request(unquote(url.path), dict(parse_qsl(url.query)), dict(self.headers), time.monotonic())
        with web.lock:
            web.requests.append(request)
            web.at_once += 1
            web.most_at_once = max(web.most_at_once, web.at_once)
            reply = web.answer(request)
        time.sleep(reply.delay_s or web.delay_s)
        with web.lock:
            web.at_once -= 1
        body = json.dumps(reply.body).encode() if isinstance(reply.body, dict) else reply.body
        length = {"Content-Length": len(body)} if isinstance(body, bytes) else {"Connection": "close"}
        if reply.status:  # Status 0 leaves even the head of the reply to the body.
            self.send_response(reply.status)
            for name, value in (length | reply.headers).items():
                self.send_header(name, str(value))
            self.end_headers()
        for part in [body] if isinstance(body, bytes) else body:
            self.wfile.write(part)

    def log_message(self, *args):
        pass


class Web(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.lock = threading.Lock()
        self.files = {}
        self.words = {}
        self.entities = {}
        self.scripts = defaultdict(deque)
        self.requests = []
        self.delay_s = 0
        self.connections = self.at_once = self.most_at_once = 0

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    @property
    def settings(self):
        """Settings that send every outside call here."""
        return {
            "allowed_hosts": ["127.0.0.1"],
            "contact": "tests@example.org",
            "commons_url": self.url + COMMONS,
            "wikidata_url": self.url + WIKIDATA,
            "openverse_url": self.url + OPENVERSE.removesuffix("/images/"),
            "coco_mirror": self.url + "/coco",
        }

    def add(self, path, data):
        """Serve `data` at `path`, and give its URL."""
        self.files[path] = data
        return self.url + path

    def add_word(self, word, images):
        """Let both search services find `images` for a word, or for a Wikidata id such as `Q146`."""
        self.words[word] = [self.add(f"/media/{hashlib.sha1(image).hexdigest()}.jpg", image) for image in images]

    def add_entity(self, word, lang, entity):
        self.entities[word, lang] = entity

    def script(self, path, *replies):
        """Give these replies, in order, before `path` answers as usual. Returns its URL."""
        self.scripts[path].extend(replies)
        return self.url + path

    def asked(self, path):
        return [request for request in self.requests if request.path == path]

    def answer(self, request):
        if self.scripts[request.path]:
            return self.scripts[request.path].popleft()
        if service := {COMMONS: self._commons, WIKIDATA: self._wikidata, OPENVERSE: self._openverse}.get(request.path):
            return service(request)
        return Reply(self.files[request.path]) if request.path in self.files else Reply(b"Not found", 404)

    def _commons(self, request):
        query = request.query
        terms = re.fullmatch(r'filetype:bitmap (?:"([^"]+)"|haswbstatement:P180=(Q\d+))', query["gsrsearch"])
        continued = ("gsroffset" in query) == (query.get("continue") == "gsroffset||")
        if not terms or not continued or int(query["gsrlimit"]) > 50 or query["formatversion"] != "2":
            return Reply({"error": {"code": "badvalue", "info": "The request breaks the API's rules."}})
        urls = self.words.get(terms[1] or terms[2], [])
        start = int(query.get("gsroffset", 0))
        end = start + int(query["gsrlimit"])
        pages = [_commons_page(index, url) for index, url in enumerate(urls[start:end], start + 1)]
        found = {"query": {"pages": pages[::-1]}} if pages else {}
        more = {"continue": {"gsroffset": end, "continue": "gsroffset||"}} if end < len(urls) else {}
        return Reply({"batchcomplete": True, **more, **found})

    def _wikidata(self, request):
        found = [
            {"id": entity, "label": "in English", "match": {"type": "label", "language": lang, "text": word}}
            for (word, lang), entity in self.entities.items()
            if lang == request.query["language"] and word.lower().startswith(request.query["search"].lower())
        ]
        return Reply({"search": found, "success": 1})

    def _openverse(self, request):
        page, size = int(request.query["page"]), int(request.query["page_size"])
        if "Authorization" not in request.headers and (size > 20 or page * size > 240):
            return Reply({"detail": "Too large a page for an anonymous request."}, 401)
        urls = self.words.get(request.query["q"].strip('"'), [])
        results = [
            {
                "id": url[-20:],
                "url": url,
                "thumbnail": f"{url}.thumb",
                "foreign_landing_url": f"{url}.html",
                "creator": "Ana",
                "license": "by-sa",
                "license_version": "2.0",
                "attribution": "A photo by Ana is licensed under CC BY-SA 2.0.",
            }
            for url in urls[(page - 1) * size : page * size]
        ]
        return Reply({"result_count": len(urls), "page_count": -(-len(urls) // size), "results": results})


def _commons_page(index, url):
    info = {
        "url": f"{url}.original",
        "thumburl": f"{url}?utm_source=api",
        "descriptionurl": f"{url}.html",
        "mime": "image/jpeg",
        "sha1": url[-44:-4],
        "extmetadata": {
            "LicenseShortName": {"value": "CC BY-SA 4.0"},
            "Artist": {"value": '<a href="//example.org/ana">Ana &amp; Luis</a>'},
        },
    }
    return {"pageid": index, "title": f"File:{index}.jpg", "index": index, "imageinfo": [info]}
