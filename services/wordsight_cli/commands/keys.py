import click

from wordsight_cli.connection import connect
from wordsight_cli.options import comma_list, json_option
from wordsight_cli.output import note, print_json, print_records, wants_json

COLUMNS = ("id", "name", "scopes", "created_at", "revoked_at")


@click.group()
def command() -> None:
    """Create, list and revoke API keys."""


@command.command()
@click.argument("name", default="unnamed")
@click.option(
    "--scopes",
    metavar="A,B",
    default="score",
    show_default=True,
    callback=comma_list,
    help="score (scores, features, uploading images), jobs (jobs and their files), admin (everything).",
)
@json_option
def create(name: str, scopes: list[str]) -> None:
    """Make a key and print it, this once."""
    key = connect().call("POST", "/v1/keys", {"name": name, "scopes": scopes}, repeatable=False)
    if wants_json():
        print_json(key)
    else:
        click.echo(key["key"])
        note(f"Key {key['id']} has the scopes {', '.join(key['scopes'])}. Save it now: it is not shown again.")


@command.command("list")
@json_option
def list_keys() -> None:
    """List keys."""
    print_records(connect().call("GET", "/v1/keys")["keys"], COLUMNS, "No keys. Make one with `wordsight keys create`.")


@command.command()
@click.argument("key_id")
@json_option
def revoke(key_id: str) -> None:
    """Stop a key from working."""
    from wordsight_client.calls import segment

    keys = connect().call("DELETE", f"/v1/keys/{segment(key_id)}")["keys"]
    print_records([key for key in keys if key["id"] == key_id], COLUMNS, "")
