"""Sign-in links: signed, short-lived and good for one use, so that no key ever stands in a URL."""

from itsdangerous import BadData, URLSafeTimedSerializer

from wordsight.errors import Unauthorized
from wordsight.store import keys, state, tables
from wordsight.store.store import Store
from wordsight_web.admin.site import PREFIX

LINK_MINUTES = 15
_NONCE = "sign-in nonce"


def _signer(store: Store) -> URLSafeTimedSerializer:
    return URLSafeTimedSerializer(state.secret(store, "session"), salt="sign-in link")


def sign_in_link(store: Store, key_id: str) -> str:
    """A path that signs a browser in with this key. Using it ends every link made so far."""
    return f"{PREFIX}/sign-in?link={_signer(store).dumps([key_id, state.secret(store, _NONCE)[:24]])}"


def redeem(store: Store, token: str) -> keys.Key:
    refusal = Unauthorized("This sign-in link has expired or was already used. Sign in with an admin key.")
    try:
        key_id, nonce = _signer(store).loads(token, max_age=LINK_MINUTES * 60)
    except BadData:
        raise refusal from None
    unused = tables.state.delete().where(tables.state.c.name == _NONCE, tables.state.c.value.startswith(nonce))
    with store.db.write() as connection:
        if connection.execute(unused).rowcount and (key := keys.find(store, key_id)):
            return key
    raise refusal
