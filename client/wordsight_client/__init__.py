"""The Python client of Wordsight. It needs none of the server's libraries."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wordsight_client.client import Client

__all__ = ["Client"]
__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `wordsight --help` does not pay for an HTTP library.
    if name == "Client":
        from wordsight_client.client import Client

        return Client
    raise AttributeError(name)
