"""API keys."""

from typing import Any

from wordsight.schemas.base import timestamp
from wordsight.schemas.registry import KeyRequest, Keys, NewKey
from wordsight.store import keys
from wordsight_web.backend import Backend
from wordsight_web.routing import route


def _shown(key: keys.Key) -> dict[str, Any]:
    times = {"created_at": timestamp(key.created_at), "revoked_at": timestamp(key.revoked_at)}
    return {"id": key.id, "name": key.name, "scopes": key.scopes, **times}


@route("POST", "/v1/keys", scope="admin", reply=NewKey, status=201)
def create_key(backend: Backend, body: KeyRequest) -> dict[str, Any]:
    """Make a key. The reply is the only place where it is ever shown."""
    key, token = keys.create(backend.store, body.name, body.scopes)
    return _shown(key) | {"key": token}


@route("GET", "/v1/keys", scope="admin", reply=Keys)
def list_keys(backend: Backend) -> dict[str, Any]:
    """List keys."""
    return {"keys": [_shown(key) for key in keys.every(backend.store)]}


@route("DELETE", "/v1/keys/<key_id>", scope="admin", reply=Keys)
def revoke_key(backend: Backend, key_id: str) -> dict[str, Any]:
    """Revoke a key. When the reply comes, no API process accepts it."""
    keys.revoke(backend.store, key_id)
    return list_keys(backend)
