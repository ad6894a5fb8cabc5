"""Using the dashboard in process, as a browser without scripts would."""

from html.parser import HTMLParser

from wordsight.inference.operations import in_process
from wordsight_web.app import create_app
from wordsight_web.backend import Backend


class Page(HTMLParser):
    """A reply's `status`, `text`, `tags` (name and attributes) and `path`; what its forms hold as `typed`, and what
    their lists of choices have as `offered`."""

    def __init__(self, reply):
        super().__init__()
        self.reply, self.status, self.path = reply, reply.status_code, reply.request.path
        self.tags, self.typed, self._words = [], {}, []
        self._textarea = self._select = None
        self.offered = {}
        self.feed(reply.text if reply.mimetype == "text/html" else "")
        self.text = " ".join("".join(self._words).split())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, attributes := dict(attributes)))
        self._words.append(" ")
        self._textarea = attributes["name"] if tag == "textarea" else None
        if tag == "select":
            self._select = attributes["name"]
        elif tag == "option" and self._select:
            self.offered.setdefault(self._select, []).append(attributes["value"])
            if "selected" in attributes or self._select not in self.typed:
                self.typed[self._select] = [attributes["value"]]
        is_unticked = attributes.get("type") == "checkbox" and "checked" not in attributes
        if tag == "input" and "name" in attributes and attributes.get("type") != "file" and not is_unticked:
            self.typed.setdefault(attributes["name"], []).append(attributes.get("value", "on"))

    def handle_endtag(self, tag):
        self._textarea = None
        if tag == "select":
            self._select = None

    def handle_data(self, data):
        self._words.append(data)
        if self._textarea:
            self.typed[self._textarea] = [data]

    def values(self, attribute, tag=None):
        return [own[attribute] for name, own in self.tags if attribute in own and tag in (None, name)]


class Visitor:
    def __init__(self, store, infer=None):
        self.app = create_app(Backend(store, infer or in_process(store)))
        self.http = self.app.test_client()

    def get(self, path, **query):
        with self.http.get(path, query_string=query or None, follow_redirects=True) as reply:
            return Page(reply)

    def post(self, path, **fields):
        token = self.get("/admin/playground/sentences").typed["csrf_token"][0]
        with self.http.post(path, data={"csrf_token": token} | fields, follow_redirects=True) as reply:
            return Page(reply)

    def sign_in(self, key):
        return self.post("/admin/sign-in", key=key)

    @property
    def is_signed_in(self):
        return self.http.get("/admin/keys").status_code == 200

    def crawl(self):
        """Every page and picture that links lead to, but for those that run a model."""
        pages, waiting = {}, ["/admin"]
        for address in waiting:
            if address not in pages and address.startswith("/admin") and "image=" not in address:
                pages[address] = page = self.get(address)
                waiting += page.values("href") + page.values("src")
        return pages
