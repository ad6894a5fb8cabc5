"""Wordsight: a feature store and scoring service for words and pictures."""

import os
from typing import TYPE_CHECKING

from wordsight import errors
from wordsight_client import __getattr__ as __getattr__  # Gives `Client` on first use.
from wordsight_client import __version__

if TYPE_CHECKING:
    from wordsight_client import Client

__all__ = ["Client", "__version__", "errors", "open"]


def open(home: str | os.PathLike[str] | None = None) -> "Client":
    """A client that works in this process, with no server, on the store in `home` (default: `WORDSIGHT_HOME`)."""
    from wordsight_cli.local import open_client

    return open_client(home)
