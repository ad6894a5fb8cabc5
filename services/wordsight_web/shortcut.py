"""The busiest routes, answered before Flask builds its request context, which costs more than a cached score."""

from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIEnvironment

from flask import Flask

from wordsight_web.access import Gate
from wordsight_web.backend import Backend
from wordsight_web.problems import problem_response
from wordsight_web.replies import encoded
from wordsight_web.routing import Route

_TAKEN = "wordsight.shortcut"


def install(app: Flask, routes: Iterable[Route], backend: Backend, gate: Gate) -> None:
    direct = {(route.method, route.path): route for route in routes if route.direct}
    through_flask = app.wsgi_app

    def respond(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        route = direct.get((environ["REQUEST_METHOD"], environ["PATH_INFO"]))
        if route is None:
            return through_flask(environ, start_response)
        environ[_TAKEN] = route.path
        media_type = route.media_type(environ)
        try:
            body = encoded(route.answer(backend, gate, environ), media_type)
        except Exception as error:
            with app.request_context(environ):
                return problem_response(error)(environ, start_response)
        start_response("200 OK", [("Content-Type", media_type), ("Content-Length", str(len(body)))])
        return [body]

    app.wsgi_app = respond  # type: ignore[method-assign]


def matched_rule(environ: WSGIEnvironment) -> str | None:
    """The path pattern of the route that is answering this request, by either way."""
    rule = environ.get(_TAKEN) or environ["werkzeug.request"].url_rule
    return str(rule) if rule else None
