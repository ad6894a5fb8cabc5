import os
import sys
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from wordsight.errors import Unauthorized
from wordsight_cli.output import note

if TYPE_CHECKING:
    from wordsight.store.store import Store


def _show_way_in(store: "Store", url: str) -> None:
    """A sign-in link goes to a log only at the first start, when nobody has a key yet."""
    from wordsight.store import keys
    from wordsight_web.admin.links import LINK_MINUTES, sign_in_link

    path = store.settings.home / "admin.key"
    key = keys.find(store, keys.FROM_SETTINGS)
    is_first_start = False
    if key is None:
        with suppress(FileNotFoundError, Unauthorized):
            key = keys.authenticate(store, path.read_text().strip())
        if not any(other.allows("admin") and other.revoked_at is None for other in keys.every(store)):
            key, token = keys.create(store, "first admin key", ["admin"])
            _write_private(path, token)
            is_first_start = True
        note(
            f"Admin key:  in {path}"
            if key
            else "Admin key:  use yours, or run `wordsight keys create NAME --scopes admin`"
        )
    if key and key.allows("admin") and (is_first_start or sys.stderr.isatty()):
        note(f"Dashboard:  {url}{sign_in_link(store, key.id)}")
        note(f"            This link signs you in. It works once, within {LINK_MINUTES} minutes.")
    else:
        note(f"Dashboard:  {url}/admin")


def _write_private(path: Path, token: str) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    with open(path, "x", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(token + "\n")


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
        _show_way_in(store, url)
    serve(settings, address, port)
