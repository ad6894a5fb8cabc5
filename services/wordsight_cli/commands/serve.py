import os
from contextlib import closing, suppress
from typing import TYPE_CHECKING

import click

from wordsight.errors import Unauthorized
from wordsight_cli.output import note

if TYPE_CHECKING:
    from wordsight.store.store import Store


def _first_key(store: "Store") -> str | None:
    """The admin key that the first start makes, for as long as its file holds a working one."""
    from wordsight.store import keys

    path = store.settings.home / "admin.key"
    with suppress(FileNotFoundError, Unauthorized):
        keys.authenticate(store, token := path.read_text().strip())
        return token
    if any(key.allows("admin") and key.revoked_at is None for key in keys.every(store)):
        return None
    _, token = keys.create(store, "first admin key", ["admin"])
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    with open(path, "x", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(token + "\n")
    return token


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(1, 65535), default=8000, show_default=True)
def command(host: str, port: int) -> None:
    """Serve the API and the dashboard."""
    from wordsight.settings import load_settings
    from wordsight.store.store import open_store
    from wordsight_web.server import check_address, serve

    settings = load_settings()
    address = check_address(host, port)
    shown = "127.0.0.1" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    url = f"http://{shown}:{port}"
    note(f"API:        {url}  (reference at {url}/docs)")
    with closing(open_store(settings)) as store:
        if not settings.api_key and _first_key(store):
            note(f"Admin key:  in {settings.home / 'admin.key'}")
        note(f"Dashboard:  {url}/admin")
    serve(settings, address, port)
