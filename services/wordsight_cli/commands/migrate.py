from contextlib import closing

import click

from wordsight_cli.options import json_option
from wordsight_cli.output import note, print_json, wants_json


@click.command()
@click.option("--force", is_flag=True, help="Tie the database to these objects though they do not seem to be its own.")
@json_option
def command(force: bool) -> None:
    """Prepare the database and the bucket. Safe to run again, or from several replicas at once."""
    from wordsight.settings import load_settings
    from wordsight.store.identity import ObjectsMissing
    from wordsight.store.store import Store

    is_ready = True
    with closing(Store(load_settings())) as store:
        try:
            store.migrate(force=force)
        except ObjectsMissing as missing:
            if store.db.is_embedded:
                raise
            # In the middle of a restore, the bucket is made here and filled next.
            is_ready = False
            note(f"The database is ready. {missing}")
    if wants_json():
        print_json({"ready": is_ready})
    elif is_ready:
        click.echo("The database and the object store are ready.")
