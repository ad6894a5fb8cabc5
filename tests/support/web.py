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
OPENVERSE_TOKENS = "/openverse/v1/auth_tokens/token/"


def picture(seed, size=(64, 48), format="JPEG"):
    """An image file that differs with each seed."""
    blobs = Image.frombytes("RGB", (4, 3), random.Random(seed).randbytes(36))
    file = io.BytesIO()
    blobs.resize(size, Image.Resampling.BICUBIC).save(file, format)
    return file.getvalue()


def original(image):
    """The path of an image on Wikimedia."""
    name = hashlib.sha1(image).hexdigest()
    return f"/wikipedia/commons/{name[0]}/{name[:2]}/{name}.jpg"


def thumbnail(image):
    return _thumbnail_of(original(image))


def _thumbnail_of(address):
    return f"{address.replace('/commons/', '/commons/thumb/')}/330px-{address.rpartition('/')[2]}"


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
    """With the fields of a posted form."""
    method: str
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
        form = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        query = dict(parse_qsl(url.query) + parse_qsl(form))
        request = Request(unquote(url.path), query, self.command, dict(self.headers), time.monotonic())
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

    def do_POST(self):
        self.do_GET()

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
        self.narrow = set()
        """The URLs of originals that are too narrow to have a thumbnail."""
        self.old_versions = 0
        """Of every file on Commons."""
        self.originals_throttled = False
        self.clients = {}
        """Openverse's secrets, by client id."""
        self.tokens = set()
        """Those that have not expired."""
        self.token_life_s = 12 * 3600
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

    def add_word(self, word, images, narrow=()):
        """Let both search services find `images` for a word, or for a Wikidata id such as `Q146`."""
        self.words[word] = [self.add(original(image), image) for image in images]
        self.narrow |= {self.url + original(image) for image in narrow}
        self.files |= {thumbnail(image): image for image in images if image not in narrow}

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
        services = {COMMONS: self._commons, WIKIDATA: self._wikidata, OPENVERSE: self._openverse}
        if service := (services | {OPENVERSE_TOKENS: self._token}).get(request.path):
            return service(request)
        if self.originals_throttled and re.match(r"/wikipedia/commons/(?!thumb/)", request.path):
            return Reply(b"Use a thumbnail of a standard size.", 429, {"Retry-After": 600})
        return Reply(self.files[request.path]) if request.path in self.files else Reply(b"Not found", 404)

    def _commons(self, request):
        query = request.query
        terms = re.fullmatch(r'filetype:bitmap (?:"([^"]+)"|haswbstatement:P180=(Q\d+))', query["gsrsearch"])
        continued = ("gsroffset" in query) == (query.get("continue") == "gsroffset||")
        version = int(query.get("iistart", 0))
        if not terms or not continued or int(query["gsrlimit"]) > 50 or query["formatversion"] != "2":
            return Reply({"error": {"code": "badvalue", "info": "The request breaks the API's rules."}})
        urls = self.words.get(terms[1] or terms[2], [])
        start = int(query.get("gsroffset", 0))
        end = start + int(query["gsrlimit"])
        pages = [self._commons_page(index, url, version) for index, url in enumerate(urls[start:end], start + 1)]
        found = {"query": {"pages": pages[::-1]}} if pages else {}
        more = {"continue": {"gsroffset": end, "continue": "gsroffset||"}} if end < len(urls) else {}
        if len(pages) == 1 and version < self.old_versions:
            same_page = {name: query[name] for name in ("gsroffset", "continue") if name in query}
            more = {"continue": {"continue": "||", **same_page, "iistart": version + 1}}
        return Reply({"batchcomplete": True, **more, **found})

    def _commons_page(self, index, url, version):
        file = f"{url}?version={version}" if version else url
        info = {
            "url": file,
            "thumburl": file if version or url in self.narrow else f"{_thumbnail_of(url)}?utm_source=api",
            "descriptionurl": f"{url}.html",
            "mime": "image/jpeg",
            "sha1": hashlib.sha1(file.encode()).hexdigest(),
            "extmetadata": {
                "LicenseShortName": {"value": "CC BY-SA 4.0"},
                "Artist": {"value": '<a href="//example.org/ana">Ana &amp; Luis</a>'},
            },
        }
        return {"pageid": index, "title": f"File:{index}.jpg", "index": index, "imageinfo": [info]}

    def _wikidata(self, request):
        langs = [request.query["language"]] + ["en"] * ("strictlanguage" not in request.query)
        found = [
            {"id": entity, "label": "in English", "match": {"type": "label", "language": lang, "text": word}}
            for (word, lang), entity in self.entities.items()
            if lang in langs and word.lower().startswith(request.query["search"].lower())
        ]
        return Reply({"search": found, "success": 1})

    def _token(self, request):
        form = request.query
        if request.method != "POST" or form.get("grant_type") != "client_credentials":
            return Reply({"error": "unsupported_grant_type"}, 400)
        if self.clients.get(form["client_id"]) != form["client_secret"]:
            return Reply({"error": "invalid_client"}, 401)
        self.tokens.add(token := f"token{len(self.requests)}")
        return Reply({"access_token": token, "expires_in": self.token_life_s, "token_type": "Bearer", "scope": "read"})

    def _openverse(self, request):
        if request.method != "GET":
            return Reply({"detail": "Method not allowed."}, 405)
        if request.headers.get("Authorization") not in (None, *(f"Bearer {token}" for token in self.tokens)):
            return Reply({"detail": "The access token has expired."}, 401)
        page, size = int(request.query["page"]), int(request.query["page_size"])
        if "Authorization" not in request.headers and (size > 20 or page * size > 240):
            return Reply({"detail": "Too large a page for an anonymous request."}, 401)
        urls = self.words.get(request.query["q"].strip('"'), [])
        results = [
            {
                "id": url[-20:],
                "url": url,
                "width": 200 if url in self.narrow else 4000,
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
