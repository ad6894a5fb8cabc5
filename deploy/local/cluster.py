"""`make cluster`: the stack of docker-compose.yml from local programs, with its data and logs in `.cluster/`."""

import os
import shlex
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

import click
import httpx2
from filelock import FileLock, Timeout
from psycopg2.errors import DuplicateDatabase

from deploy.local.process import Process
from deploy.local.programs import PREFIX
from deploy.local.servers import Servers
from wordsight.errors import BadInput
from wordsight_web.server import check_address

WORDSIGHT = [sys.executable, "-m", "wordsight_cli"]


def answers(url: str) -> Callable[[], bool]:
    def is_ready() -> bool:
        with suppress(httpx2.TransportError):
            return httpx2.get(url, trust_env=False).is_success
        return False

    return is_ready


def write_exports(path: Path, variables: dict[str, str]) -> None:
    path.touch(mode=0o600)
    path.write_text("".join(f"export {name}={shlex.quote(value)}\n" for name, value in variables.items()))


def run(folder: Path, port: int, flower_port: int, workers: int) -> None:
    with ExitStack() as stack:
        servers = stack.enter_context(Servers(folder))
        with suppress(DuplicateDatabase):
            servers.postgres.execute("CREATE DATABASE wordsight")
        api, flower, key = f"http://127.0.0.1:{port}", f"http://127.0.0.1:{flower_port}", servers.secret("api-key")
        variables = servers.environment("wordsight", "wordsight") | {
            "WORDSIGHT_HOME": str(folder / "home"),
            "WORDSIGHT_API_KEY": key,
            "WORDSIGHT_FLOWER_URL": flower,
            "WORDSIGHT_FLOWER_AUTH": f"admin:{servers.secret('flower-password')}",
        }
        write_exports(folder / "server.env", variables)
        write_exports(folder / "client.env", {"WORDSIGHT_URL": api, "WORDSIGHT_API_KEY": key})
        env = {**os.environ, **variables, "WORDSIGHT_URL": ""}
        subprocess.run([*WORDSIGHT, "migrate"], env=env, check=True)

        def part(name: str, *arguments: str, is_ready: Callable[[], bool] = lambda: True) -> Process:
            process = Process([*WORDSIGHT, *arguments], folder / f"{name}.log", env=env, is_ready=is_ready)
            stack.callback(process.stop)
            process.launch()
            return process

        parts = [
            part("api", "serve", f"--port={port}", is_ready=answers(f"{api}/readyz")),
            part("flower", "flower", f"--port={flower_port}", is_ready=answers(f"{flower}/healthcheck")),
            *(part(f"worker-{number}", "worker") for number in range(1, workers + 1)),
        ]
        for process in parts:
            process.start()
        click.echo(
            f"API and dashboard  {api}/admin  (key: {folder / 'api-key'})\n"
            f"Flower             {flower}  (user admin, password: {folder / 'flower-password'})\n"
            f"Logs               {folder}/*.log\n\n"
            f"In another shell:  . {folder / 'client.env'} && wordsight doctor\n"
            "Ctrl-C stops everything and keeps the data."
        )
        while True:
            time.sleep(2)
            for process in (servers.postgres, servers.redis, servers.s3, *parts):
                if not process.is_running:
                    click.echo(f"{process.log.stem} has stopped; starting it again. See {process.log}", err=True)
                    process.launch()


@click.command()
@click.option("--folder", type=click.Path(resolve_path=True, path_type=Path), default=PREFIX.with_name(".cluster"))
@click.option("--port", default=8000, show_default=True)
@click.option("--flower-port", default=5555, show_default=True)
@click.option("--workers", default=2, show_default=True)
def main(folder: Path, port: int, flower_port: int, workers: int) -> None:
    """Run PostgreSQL, Redis, an S3 server, the API, workers and Flower on loopback, until Ctrl-C."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt), FileLock(folder / "lock", timeout=0):
            for wanted in (port, flower_port):
                check_address("127.0.0.1", wanted)
            run(folder, port, flower_port, workers)
    except Timeout:
        raise click.ClickException(f"A cluster is already running in {folder}.") from None
    except (BadInput, RuntimeError, subprocess.CalledProcessError) as error:
        raise click.ClickException(str(error)) from None


if __name__ == "__main__":
    main()
