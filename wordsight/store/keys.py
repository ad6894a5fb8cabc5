"""API keys. Only a digest of each is stored."""

import hashlib
import hmac
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field, fields

from sqlalchemy import func, select

from wordsight.errors import Conflict, Forbidden, NotFound, Unauthorized
from wordsight.store.sql import now, upsert
from wordsight.store.store import Store
from wordsight.store.tables import api_keys

FROM_SETTINGS = "settings"


@dataclass(frozen=True)
class Key:
    id: str
    name: str
    scopes: list[str]
    digest: str = field(repr=False)
    created_at: float | None = None
    revoked_at: float | None = None

    def allows(self, scope: str) -> bool:
        return scope in self.scopes or "admin" in self.scopes

    def require(self, scope: str, action: str = "This") -> None:
        if not self.allows(scope):
            raise Forbidden(
                f"{action} needs a key with the {scope!r} scope; {self.name!r} has {', '.join(self.scopes)}."
            )


def _digest(token: str) -> str:
    # Tokens hold 192 random bits, so a slow password hash would add nothing.
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def new_id() -> str:
    return secrets.token_hex(4)


def create(store: Store, name: str, scopes: Sequence[str], key_id: str | None = None) -> tuple[Key, str]:
    """The new key and its token, which cannot be had again. A caller that may repeat itself chooses the id."""
    key_id = key_id or new_id()
    token = f"ws_{key_id}_{secrets.token_hex(24)}"
    with store.db.write() as connection:
        insert = upsert(connection, api_keys).values(id=key_id, name=name, scopes=list(scopes), digest=_digest(token))
        if not connection.execute(insert.on_conflict_do_nothing().returning(api_keys.c.id)).first():
            raise Conflict(f"The key ws_{key_id}_… was made already. If you have no copy of it, revoke it.")
    store.forget(_usable)
    return store.recent(_usable)[key_id], token


def every(store: Store) -> list[Key]:
    query = select(*(api_keys.c[column.name] for column in fields(Key))).order_by(api_keys.c.created_at)
    return [Key(*row) for row in store.db.all(query)]


def _usable(store: Store) -> dict[str, Key]:
    keys = {key.id: key for key in every(store) if key.revoked_at is None}
    if token := store.settings.api_key:
        keys[FROM_SETTINGS] = Key(FROM_SETTINGS, "WORDSIGHT_API_KEY", ["admin"], _digest(token.get_secret_value()))
    return keys


def find(store: Store, key_id: str) -> Key | None:
    """The key with this id, unless it is revoked."""
    return store.recent(_usable).get(key_id)


def authenticate(store: Store, token: str) -> Key:
    digest = _digest(token)
    for _ in range(2):
        for key in (find(store, token[3:11]), find(store, FROM_SETTINGS)):
            if key and hmac.compare_digest(key.digest, digest):
                return key
        # Another process may have made it a moment ago.
        store.forget(_usable)
    raise Unauthorized("The API key is unknown or revoked.")


def revoke(store: Store, key_id: str) -> None:
    """Stop a key, in every process, by the time that this returns."""
    revoked = api_keys.update().where(api_keys.c.id == key_id)
    with store.db.write() as connection:
        if not connection.execute(revoked.values(revoked_at=func.coalesce(api_keys.c.revoked_at, now()))).rowcount:
            raise NotFound(f"There is no key with the id {key_id!r}. See `wordsight keys list`.")
    store.wait_for_replicas()
