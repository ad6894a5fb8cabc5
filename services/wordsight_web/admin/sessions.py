"""Signing in and out, and the check that stands before every page."""

import hmac
import re
import secrets
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

from flask import Flask, Request, current_app, g, redirect, request, session, url_for
from flask.sessions import SecureCookieSession, SecureCookieSessionInterface
from flask.typing import ResponseReturnValue
from flask_wtf.csrf import generate_csrf, validate_csrf
from sqlalchemy import select
from werkzeug.exceptions import BadRequest, RequestEntityTooLarge
from wtforms import ValidationError

from wordsight.errors import BadInput, TooLarge
from wordsight.store import keys, state, tables
from wordsight.store.sql import upsert
from wordsight.store.store import Store
from wordsight_web.admin import uploads
from wordsight_web.admin.links import redeem
from wordsight_web.admin.site import PREFIX, backend, page, shown_in_page, site
from wordsight_web.bodies import FORM_BYTES

SESSION_HOURS = 12
UPLOAD_LIMITS = {"admin.new_job": "max_file_mb", "admin.search_by_photo": "max_image_mb", "admin.read": "max_image_mb"}
"""The pages that take files, and the setting that limits each."""
_SIGNED_OUT = "signed out "


class _Sessions(SecureCookieSessionInterface):
    def open_session(self, app: Flask, request: Request) -> SecureCookieSession | None:
        # The API has no session, and does not pay for opening one.
        return super().open_session(app, request) if request.path.startswith(PREFIX) else None

    def get_cookie_secure(self, app: Flask) -> bool:
        return request.is_secure or request.headers.get("X-Forwarded-Proto", "").startswith("https")


def configure(app: Flask, store: Store) -> None:
    app.session_interface = _Sessions()
    app.add_template_global(generate_csrf, "csrf_token")
    app.config.update(
        SECRET_KEY=state.secret(store, "session"),
        SESSION_COOKIE_NAME="wordsight_session",
        SESSION_COOKIE_PATH=PREFIX,
        SESSION_COOKIE_SAMESITE="Lax",
        PERMANENT_SESSION_LIFETIME=timedelta(hours=SESSION_HOURS),
        WTF_CSRF_TIME_LIMIT=None,
    )


def _seal(key: keys.Key) -> str:
    """Ties a session to the key's secret, since WORDSIGHT_API_KEY keeps its id when it is changed."""
    return hmac.digest(current_app.config["SECRET_KEY"].encode(), key.digest.encode(), "sha256").hex()


def _signed_in_key() -> keys.Key | None:
    if "id" not in session:
        return None
    key = keys.find(backend.store, session["key"])
    signed_out = select(tables.state).filter_by(name=_SIGNED_OUT + session["id"])
    if key and hmac.compare_digest(_seal(key), session["seal"]) and not backend.store.db.first(signed_out):
        return key
    del session["id"]  # Or the sign-in page could renew the cookie, past the time that its sign-out is remembered.
    return None


def _to_sign_in() -> ResponseReturnValue:
    if request.method == "POST":
        return redirect(url_for(".sign_in", unsent=1), 303)
    wanted = f"{quote(request.path)}?{request.query_string.decode('latin-1')}".rstrip("?")
    return redirect(url_for(".sign_in", next=wanted), 303)


@site.before_request
def _guard() -> ResponseReturnValue | None:
    if request.endpoint == "admin.static":
        return None
    if key := _signed_in_key():
        g.key = key
    elif request.endpoint != "admin.sign_in":
        return _to_sign_in()
    if request.method == "POST":
        _check_form()
    if any("\0" in text for text in (request.path, *request.args.values())):
        raise BadInput("The address holds a NUL character.")
    return None


def _check_form() -> None:
    setting = UPLOAD_LIMITS.get(str(request.endpoint))
    limit_mb = getattr(backend.store.settings, setting) if setting else 0
    request.max_content_length = (limit_mb << 20) + FORM_BYTES
    request.max_form_memory_size = FORM_BYTES
    if request.endpoint == "admin.new_job":
        uploads.receive_on_disk()
    try:
        validate_csrf(request.form.get("csrf_token"))
    except RequestEntityTooLarge:
        limit = f"{limit_mb:,} MB of files (WORDSIGHT_{setting.upper()})" if setting else f"{FORM_BYTES >> 20} MB"
        count = f", and {uploads.MOST_FILES:,} files. Zip a larger folder" * (request.endpoint == "admin.new_job")
        raise TooLarge(f"This form takes at most {limit}{count}.") from None
    except (ValidationError, TypeError):
        raise BadRequest("This form has expired or did not come from the dashboard. Load its page again.") from None


@site.route("/sign-in", methods=["GET", "POST"])
def sign_in() -> ResponseReturnValue:
    with shown_in_page():
        if request.method == "POST":
            _begin(keys.authenticate(backend.store, request.form.get("key", "").strip()))
        elif request.method == "GET" and "link" in request.args and "key" not in g:
            _begin(redeem(backend.store, request.args["link"]))
    if "key" not in g or "problem" in g:
        return page("sign_in")
    wanted = request.args.get("next", "")
    return redirect(wanted if re.fullmatch(f"{PREFIX}[!-~]*", wanted) else url_for(".overview"), 303)


def _begin(key: keys.Key) -> None:
    key.require("admin", "The dashboard")
    session.clear()
    session.update(id=secrets.token_hex(16), key=key.id, seal=_seal(key))
    g.key = key


@site.get("/session")
def form_token() -> ResponseReturnValue:
    """A page asks before it sends a form. Its session may have ended, or been replaced by signing in elsewhere."""
    return {"csrf_token": generate_csrf()}


@site.post("/sign-out")
def sign_out() -> ResponseReturnValue:
    """Ends every copy of the cookie too. The session's id is remembered until the last of them has expired."""
    now, entries = datetime.now(UTC), tables.state
    forget_at = now + timedelta(hours=SESSION_HOURS + 1)
    with backend.store.db.write() as connection:
        is_past = entries.c.value < f"{now:%Y%m%d%H%M}"
        connection.execute(entries.delete().where(entries.c.name.startswith(_SIGNED_OUT), is_past))
        insert = upsert(connection, entries).values(name=_SIGNED_OUT + session["id"], value=f"{forget_at:%Y%m%d%H%M}")
        connection.execute(insert.on_conflict_do_nothing())
    session.clear()
    return redirect(url_for(".sign_in"), 303)
