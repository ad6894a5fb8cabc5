"""Openverse's bearer tokens, which expire after 12 hours."""

import threading
import time
from typing import NamedTuple

from pydantic import BaseModel, Field

from wordsight.settings import Settings
from wordsight.sources.hits import CredentialsRefused, call
from wordsight.sources.limits import Check, Limit

_RENEW_EARLY_S = 60
_VARIABLES = "WORDSIGHT_OPENVERSE_CLIENT_ID and WORDSIGHT_OPENVERSE_CLIENT_SECRET"


class _Grant(BaseModel):
    access_token: str = Field(pattern=r"^[!-~]+$")
    expires_in: float


class _Token(NamedTuple):
    value: str
    renew_at: float


_tokens: dict[tuple[str, str], _Token] = {}
_lock = threading.Lock()


def bearer_token(settings: Settings, check: Check, *, refused: str | None = None) -> str | None:
    """This process's token for the client id and secret, renewed if it is old or `refused`; or else the fixed one."""
    if not (settings.openverse_client_id or settings.openverse_client_secret):
        return settings.openverse_token.get_secret_value() if settings.openverse_token else None
    if not (settings.openverse_client_id and settings.openverse_client_secret):
        raise CredentialsRefused(f"Openverse needs both {_VARIABLES}.")
    url = f"{settings.openverse_url.rstrip('/')}/auth_tokens/token/"
    key = url, settings.openverse_client_id
    with _lock:
        token = _tokens.get(key)
        if not token or token.value == refused or time.time() >= token.renew_at:
            form = {
                "grant_type": "client_credentials",
                "client_id": settings.openverse_client_id,
                "client_secret": settings.openverse_client_secret.get_secret_value(),
            }
            try:
                grant = call(url, {}, _Grant, Limit("openverse-tokens", at_once=1), settings, check, form=form)
            except CredentialsRefused:
                raise CredentialsRefused(f"Openverse refuses {_VARIABLES}.") from None
            token = _tokens[key] = _Token(grant.access_token, time.time() + grant.expires_in - _RENEW_EARLY_S)
        return token.value
