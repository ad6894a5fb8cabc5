"""Wordsight: a feature store and scoring service for words and pictures."""

from typing import TYPE_CHECKING

from wordsight import errors
from wordsight_client import __getattr__ as __getattr__  # Gives `Client` on first use.
from wordsight_client import __version__

if TYPE_CHECKING:
    from wordsight_client import Client

__all__ = ["Client", "__version__", "errors"]
