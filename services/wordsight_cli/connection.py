"""The client that commands use: to a server if `WORDSIGHT_URL` is set, otherwise to the same routes in this process."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from wordsight_client.client import Client


def connect(*, brief: bool = False) -> "Client":
    """One client for the whole command, closed when it ends.

    A `brief` command has one input, which the processor finishes long before PyTorch would have started on a GPU.
    """
    context = click.get_current_context().find_root()
    if context.obj is None:
        if os.environ.get("WORDSIGHT_URL"):
            from wordsight_client.client import Client

            context.obj = context.with_resource(Client())
        else:
            from wordsight.logs import configure_logs
            from wordsight.settings import load_settings
            from wordsight_cli.local import LocalClient

            settings = load_settings()
            configure_logs("debug" if settings.log_level == "debug" else "error")
            if brief and settings.device == "auto":
                settings = settings.model_copy(update={"device": "cpu"})
            context.obj = context.with_resource(LocalClient(settings))
    client: Client = context.obj
    return client


def stage(path: Path) -> str:
    return connect().stage(path)
