from contextlib import closing

import click

from wordsight_cli.options import json_option
from wordsight_cli.output import print_json, wants_json


@click.command()
@json_option
def command() -> None:
    """Prepare the database and the bucket. Safe to run again, or from several replicas at once."""
    from wordsight.settings import load_settings
    from wordsight.store.store import Store, open_store

    settings = load_settings()
    with closing(Store(settings) if settings.database_url else open_store(settings)) as store:
        store.db.is_current()  # Refuses a store of a later release, by name.
        store.migrate()
    if wants_json():
        print_json({"ready": True})
    else:
        click.echo("The database and the object store are ready.")
