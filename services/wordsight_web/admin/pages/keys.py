"""API keys."""

from flask import Response, flash, redirect, request, url_for
from flask.typing import ResponseReturnValue
from pydantic import Field

from wordsight.errors import BadInput
from wordsight.schemas.registry import KeyRequest
from wordsight.store import keys
from wordsight_web.admin.site import backend, page, parse, shown_in_page, site


class _KeyForm(KeyRequest):
    id: str | None = Field(default=None, pattern="^[0-9a-f]{8}$")
    """Chosen with the form, so that a form sent twice makes one key."""


@site.route("/keys", methods=["GET", "POST"])
def key_list() -> Response:
    """A new key is shown in the reply itself: after a redirect, it would have to be kept somewhere."""
    made = None
    if request.method == "POST":
        with shown_in_page():
            if not (scopes := request.form.getlist("scopes")):
                raise BadInput("Choose at least one scope.")
            wanted = parse(_KeyForm, request.form, scopes=scopes)
            made = keys.create(backend.store, wanted.name, wanted.scopes, wanted.id)
    return page("keys", keys=keys.every(backend.store)[::-1], made=made, next_id=keys.new_id())


@site.post("/keys/<key_id>/revoke")
def revoke_key(key_id: str) -> ResponseReturnValue:
    keys.revoke(backend.store, key_id)
    flash("Revoked the key. No server accepts it any more.")
    return redirect(url_for(".key_list"), 303)
