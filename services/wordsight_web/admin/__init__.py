"""The dashboard at `/admin`."""

import pkgutil
from importlib import import_module

from flask import Flask, redirect

from wordsight_web.admin import display, pages, sessions
from wordsight_web.admin.site import BACKEND, PREFIX, site
from wordsight_web.backend import Backend


def install(app: Flask, backend: Backend) -> None:
    for module in pkgutil.iter_modules(pages.__path__):
        import_module(f"{pages.__name__}.{module.name}")
    app.extensions[BACKEND] = backend
    app.jinja_env.filters |= display.FILTERS
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    sessions.configure(app, backend.store)
    app.register_blueprint(site)
    app.add_url_rule("/", "root", lambda: redirect(PREFIX))
