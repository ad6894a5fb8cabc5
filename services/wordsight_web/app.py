"""The Flask application."""

from collections.abc import Iterable
from functools import cache, partial
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from flask import Flask

from wordsight_web import shortcut
from wordsight_web.access import Gate
from wordsight_web.api import AREAS, routes
from wordsight_web.backend import Backend
from wordsight_web.problems import problem_response


def create_api(backend: Backend, areas: Iterable[str] = AREAS) -> Flask:
    """The API alone, with at least the routes of these modules."""
    app = Flask("wordsight_web", static_folder=None)
    gate = Gate(backend.store)
    for route in (declared := routes(areas)):
        app.add_url_rule(route.path, route.handler.__name__, route.view(backend, gate), methods=[route.method])
    app.register_error_handler(Exception, problem_response)
    shortcut.install(app, declared, backend, gate)
    return app


def api_on_demand(backend: Backend) -> WSGIApplication:
    """For a command, which calls few routes: importing those of every area would take a fifth of a second."""
    create = cache(partial(create_api, backend))

    def respond(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        area = environ["PATH_INFO"].removeprefix("/v1/").partition("/")[0]
        app = create((area,) if area in AREAS else AREAS)
        return (app if app.url_map.bind_to_environ(environ).test() else create(AREAS))(environ, start_response)

    return respond


def create_app(backend: Backend) -> Flask:
    """All that `wordsight serve` answers."""
    from wordsight_web import admin, metrics, reference

    app = create_api(backend)
    metrics.install(app, backend)
    admin.install(app, backend)
    reference.install(app, backend)
    return app
