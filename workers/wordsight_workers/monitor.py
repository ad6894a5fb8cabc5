"""Flower, on the address that it is given and never without a login."""

from flower.app import Flower
from flower.options import default_options
from flower.urls import settings as pages

from wordsight.errors import BadInput
from wordsight.settings import Settings
from wordsight_workers.app import make_app


def open_flower(settings: Settings, host: str, port: int, login: str) -> Flower:
    """Bound to its port, and ready for `start`.

    It stores no history, which it would pickle: the database has every job's.
    """
    if not all(login.partition(":")):
        raise BadInput("WORDSIGHT_FLOWER_AUTH must look like user:password")
    default_options.address, default_options.port, default_options.basic_auth = host, port, [login]
    default_options.purge_offline_workers = 600
    flower = Flower(capp=make_app(settings), options=default_options, **pages)
    try:
        flower.start_http_server()
    except OSError as error:
        raise BadInput(f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --host or --port.") from None
    return flower
