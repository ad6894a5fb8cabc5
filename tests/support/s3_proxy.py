"""A loopback proxy in front of the tests' S3 server, which can be told to answer in its place."""

import threading
from contextlib import closing
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


def page(status):
    """A refusal as proxies word it."""
    return status, "text/html", f"<html><h1>{status}</h1></html>".encode()


def s3_error(status, code):
    return status, "application/xml", f"<Error><Code>{code}</Code></Error>".encode()


class _Handler(BaseHTTPRequestHandler):
    def forward(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if refusal := self.server.refuse(self.command, body):
            status, media_type, content = refusal
            headers = {"Content-Type": media_type, "Content-Length": len(content)}
        else:
            with closing(HTTPConnection(self.server.target)) as upstream:
                upstream.request(self.command, self.path, body, self.headers)
                reply = upstream.getresponse()
                status, headers, content = reply.status, dict(reply.headers), reply.read()
            headers.pop("Transfer-Encoding", None)
        self.send_response(status)
        for name, value in (headers | {"Connection": "close"}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = forward

    def log_message(self, *_):
        pass


class S3Proxy(ThreadingHTTPServer):
    """Set `refuse` to a function of a request's method and body that gives a refusal, or None to pass it on."""

    request_queue_size = 128

    def __init__(self, endpoint):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.target = urlsplit(endpoint).netloc
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.refuse = lambda method, body: None

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
