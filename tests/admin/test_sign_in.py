import io
import re
from contextlib import closing

import pytest
from pydantic import SecretStr

from tests.support.harness import Served
from tests.support.pages import Visitor
from wordsight.store import keys
from wordsight.store.store import open_store
from wordsight_web.admin import links

COOKIE = {"key": "wordsight_session", "path": "/admin"}


def dashboard_routes(app, method):
    rules = [rule for rule in app.url_map.iter_rules() if rule.endpoint.startswith("admin.") and method in rule.methods]
    return [re.sub(r"<.*?>", "small", rule.rule) for rule in rules if rule.endpoint != "admin.static"]


@pytest.mark.parametrize("method", ["GET", "POST"])
def test_every_route_sends_a_stranger_to_sign_in(stranger, method):
    paths = set(dashboard_routes(stranger.app, method)) - {"/admin/sign-in"}
    assert len(paths) > 10
    for path in paths:
        reply = stranger.http.open(path, method=method)
        assert (reply.status_code, reply.location.partition("?")[0]) == (303, "/admin/sign-in"), path


def test_every_post_needs_the_sessions_own_token(admin, stranger, store):
    foreign = stranger.get("/admin").typed["csrf_token"][0]
    for path in dashboard_routes(admin.app, "POST"):
        for token in ({}, {"csrf_token": foreign}, {"csrf_token": "é"}):
            reply = admin.http.post(path, data={"name": "forged", "scopes": "admin"} | token)
            assert reply.status_code == 400, path
            assert "did not come from the dashboard" in reply.text
    assert [key.name for key in keys.every(store)] == ["operator"]


def test_only_an_admin_key_signs_in(stranger, store):
    assert stranger.sign_in("ws_00000000_wrong").status == 401
    token = keys.create(store, "batch", ["score", "jobs"])[1]
    refused = stranger.sign_in(token)
    assert (refused.status, token in refused.reply.text) == (403, False)
    assert "needs a key with the 'admin' scope" in refused.text
    assert not stranger.is_signed_in


@pytest.mark.parametrize(
    ("wanted", "reached"),
    [("/admin/jobs?status=failed", "/admin/jobs"), ("//localhost/admin", "/admin"), ("/admin\nX: y", "/admin")],
)
def test_signing_in_leads_only_to_the_dashboard(stranger, store, wanted, reached):
    form = stranger.get("/admin/sign-in", next=wanted)
    page = stranger.post(form.values("action")[0], key=keys.create(store, "operator", ["admin"])[1])
    assert (page.status, page.path) == (200, reached)


def test_a_session_holds_in_another_process_until_its_key_is_revoked(both_modes, admin, store, settings):
    with closing(open_store(settings)) as other_store:
        elsewhere = Visitor(other_store)
        elsewhere.http.set_cookie(value=admin.http.get_cookie(**COOKIE).value, **COOKIE)
        assert elsewhere.is_signed_in
        assert admin.post(f"/admin/keys/{keys.every(store)[0].id}/revoke").path == "/admin/sign-in"
        assert not elsewhere.is_signed_in


def test_changing_the_key_in_the_settings_ends_its_sessions(settings):
    first, second = (open_store(settings.model_copy(update={"api_key": SecretStr(key)})) for key in ("old", "new"))
    with closing(first), closing(second):
        before, after = Visitor(first), Visitor(second)
        before.sign_in("old")
        after.http.set_cookie(value=before.http.get_cookie(**COOKIE).value, **COOKIE)
        assert (before.is_signed_in, after.is_signed_in) == (True, False)


def test_signing_out_ends_copies_of_the_cookie_and_no_other_session(both_modes, store):
    token = keys.create(store, "operator", ["admin"])[1]
    first, copy, second = Visitor(store), Visitor(store), Visitor(store)
    first.sign_in(token)
    second.sign_in(token)
    cookie = first.http.get_cookie(**COOKIE).value
    assert first.post("/admin/sign-out").path == "/admin/sign-in"
    assert (first.is_signed_in, second.is_signed_in) == (False, True)
    second.post("/admin/sign-out")
    copy.http.set_cookie(value=cookie, **COOKIE)
    assert not copy.is_signed_in


def test_a_form_sent_without_a_session_is_said_to_be_unsent(stranger):
    assert "the form was not sent" in stranger.post("/admin/keys", name="shop").text


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_the_cookie_is_for_the_dashboard_alone(stranger, scheme):
    flags = stranger.http.get("/admin/sign-in", headers={"X-Forwarded-Proto": scheme}).headers["Set-Cookie"].split("; ")
    assert {"HttpOnly", "SameSite=Lax", "Path=/admin"} <= set(flags)
    assert ("Secure" in flags) == (scheme == "https")


def test_a_session_does_not_open_the_api(admin):
    admin.http.set_cookie("wordsight_session", admin.http.get_cookie(**COOKIE).value)
    assert admin.http.get("/v1/jobs").status_code == 401


def test_a_stranger_cannot_send_a_large_form(stranger):
    assert stranger.post("/admin/sign-in", file=(io.BytesIO(bytes(9 << 20)), "large")).status == 413


def test_a_link_works_once(both_modes, store):
    key, token = keys.create(store, "operator", ["admin"])
    link = links.sign_in_link(store, key.id)
    assert token not in link
    first, second = Visitor(store), Visitor(store)
    second.http.head(link)
    assert first.get(link).path == "/admin"
    assert first.get(link).path == "/admin"
    assert "expired or was already used" in second.get(link).text
    assert not second.is_signed_in


@pytest.mark.parametrize("fault", ["expired", "altered", "revoked"])
def test_a_spoilt_link_is_refused(stranger, store, monkeypatch, fault):
    key, _ = keys.create(store, "operator", ["admin"])
    link = links.sign_in_link(store, key.id)
    if fault == "expired":
        monkeypatch.setattr(links, "LINK_MINUTES", -1)
    elif fault == "revoked":
        keys.revoke(store, key.id)
    assert stranger.get(link.replace("link=", "link=A") if fault == "altered" else link).status == 401
    assert not stranger.is_signed_in


def test_only_the_first_start_puts_a_link_in_the_log(settings, tmp_path):
    with Served(tmp_path, WORDSIGHT_API_KEY="", WORDSIGHT_WEB_PROCESSES="1") as server:
        (link,) = re.findall(r"http://\S+link=\S+", server.log.read_text())
        assert "Sign out" in server.http.get(link, follow_redirects=True).text
    assert (settings.home / "admin.key").read_text().strip() not in server.log.read_text()
    with Served(tmp_path, WORDSIGHT_API_KEY="", WORDSIGHT_WEB_PROCESSES="1") as server:
        assert f"Dashboard:  {server.url}/admin\n" in server.log.read_text()
