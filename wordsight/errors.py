"""The errors under their documented name. They are written in the client, which raises the same classes."""

from wordsight_client.errors import *  # noqa: F403
