import secrets
import signal
from contextlib import suppress

import click

from wordsight_cli.output import note


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(1, 65535), default=5555, show_default=True)
def command(host: str, port: int) -> None:
    """Watch the Celery workers, behind a login."""
    from wordsight.logs import configure_logs
    from wordsight.settings import load_settings
    from wordsight_workers.monitor import open_flower

    settings = load_settings()
    configure_logs(settings.log_level)
    login = settings.flower_auth.get_secret_value() if settings.flower_auth else f"admin:{secrets.token_urlsafe(18)}"
    flower = open_flower(settings, host, port, login)
    note(f"Flower:  http://{host}:{port}")
    note(f"Login:   {'WORDSIGHT_FLOWER_AUTH' if settings.flower_auth else f'{login}  (for this run only)'}")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        flower.start()
    flower.stop()
