"""PostgreSQL, Redis and SeaweedFS on loopback, from local programs, each behind a password."""

import os
import secrets
import signal
import subprocess
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Self

import psycopg2
import redis
import urllib3
from minio import Minio
from minio.deleteobjects import DeleteObject
from minio.error import MinioException
from redis.backoff import NoBackoff
from redis.retry import Retry

from deploy.local.process import Process, free_port
from deploy.local.programs import find

USER = "wordsight"
NOBODY = 65534


def program(name: str) -> Path:
    if path := find(name):
        return path
    raise RuntimeError(f"{name} is not installed. Run `python -m deploy.local.programs servers`.")


class Postgres(Process):
    def __init__(self, folder: Path, password: str, durable: bool) -> None:
        self.port, self.password = free_port(), password
        self.bin = program("initdb").parent
        data = folder / "postgres"
        data.mkdir(mode=0o700, exist_ok=True)
        as_user = _leave_root(data, self.bin)
        if not (data / "data").exists():
            initdb = [
                str(self.bin / "initdb"),
                "-D",
                str(data / "data"),
                "-U",
                USER,
                "-A",
                "scram-sha-256",
                "-E",
                "UTF8",
            ]
            (data / "password").write_text(password)
            options = ["--no-locale", "--no-sync", f"--pwfile={data / 'password'}"]
            subprocess.run([*as_user, *initdb, *options], check=True, stdout=subprocess.DEVNULL, cwd=data)
        settings = ["--listen_addresses=127.0.0.1", "--unix_socket_directories=", f"--fsync={durable}"]
        super().__init__(
            [*as_user, self.bin / "postgres", "-D", data / "data", "-p", str(self.port), *settings],
            folder / "postgres.log",
            is_ready=self._answers,
            stop_signal=signal.SIGINT,
            # As abrupt as SIGKILL, recovery included, but it frees the shared memory.
            kill_signal=signal.SIGQUIT,
        )

    def url(self, database: str) -> str:
        return f"postgresql://{USER}:{self.password}@127.0.0.1:{self.port}/{database}"

    def execute(self, statement: str) -> None:
        with closing(psycopg2.connect(self.url("postgres"), connect_timeout=10)) as connection:
            connection.autocommit = True
            connection.cursor().execute(statement)

    def _answers(self) -> bool:
        try:
            self.execute("SELECT 1")
        except psycopg2.OperationalError:
            return False
        return True


def _leave_root(data: Path, programs: Path) -> list[str]:
    """What to put before a PostgreSQL command, since it refuses to run as root."""
    if os.geteuid() != 0:
        return []
    as_nobody = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    if subprocess.call([*as_nobody, "test", "-x", programs, "-a", "-x", data.parent]) == 0:
        os.chown(data, NOBODY, NOBODY)
        return as_nobody
    # In a folder that only root may enter, a user namespace gives it another name and the same files.
    return ["unshare", "--user"]


class Redis(Process):
    """Keeps nothing on disk: a restart empties it, which costs Wordsight only time."""

    def __init__(self, folder: Path, password: str) -> None:
        self.port = free_port()
        self.url = f"redis://:{password}@127.0.0.1:{self.port}/0"
        config = folder / "redis.conf"
        config.touch(mode=0o600)
        config.write_text(f'bind 127.0.0.1\nport {self.port}\nrequirepass {password}\nsave ""\ndir "{folder}"\n')
        super().__init__([program("redis-server"), config], folder / "redis.log", is_ready=self._answers)

    def client(self) -> redis.Redis:
        return redis.Redis.from_url(self.url, socket_timeout=10, retry=Retry(NoBackoff(), 0))

    def flush(self) -> None:
        with self.client() as client:
            client.flushall()

    def _answers(self) -> bool:
        try:
            with self.client() as client:
                return bool(client.ping())
        except redis.RedisError:
            return False


class Seaweed(Process):
    """It answers within seconds, but holds writes back for its first 15 or so."""

    def __init__(self, folder: Path, password: str) -> None:
        data = folder / "s3"
        data.mkdir(mode=0o700, exist_ok=True)
        parts = ("master", "volume", "filer", "s3")
        ports = {f"{part}.port{kind}": free_port() for part in parts for kind in ("", ".grpc")}
        address = f"127.0.0.1:{ports['s3.port']}"
        self.endpoint = f"http://{address}"
        self._ports = list(ports.values())
        self._http = urllib3.PoolManager(timeout=30, retries=False)
        self.client = Minio(
            endpoint=address,
            secure=False,
            access_key=USER,
            secret_key=password,
            region="us-east-1",
            http_client=self._http,
        )
        options = {
            "dir": data,
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "master.telemetry": "false",
            "master.volumeSizeLimitMB": 1024,
            "volume.max": 1000,
            "volume.minFreeSpace": "100MiB",
            "volume.preStopSeconds": 0,
            "s3.port.iceberg": 0,
            **ports,
        }
        super().__init__(
            [program("weed"), "server", "-filer", "-s3", *(f"-{name}={value}" for name, value in options.items())],
            folder / "s3.log",
            env={"AWS_ACCESS_KEY_ID": USER, "AWS_SECRET_ACCESS_KEY": password, "WEED_MASTER_VOLUME_GROWTH_COPY_1": "1"},
            is_ready=self._answers,
        )

    def kill(self) -> None:
        super().kill()
        self._http.clear()
        for port in self._ports:
            for leftover in Path("/tmp").glob(f"seaweedfs-*-{port}.sock"):
                leftover.unlink(missing_ok=True)

    def remove_bucket(self, bucket: str) -> None:
        if self.client.bucket_exists(bucket_name=bucket):
            entries = self.client.list_objects(bucket_name=bucket, recursive=True)
            doomed = [DeleteObject(name=entry.object_name or "") for entry in entries]
            list(self.client.remove_objects(bucket_name=bucket, delete_object_list=doomed))
            self.client.remove_bucket(bucket_name=bucket)

    def _answers(self) -> bool:
        try:
            self.client.list_buckets()
        except (MinioException, urllib3.exceptions.HTTPError):
            return False
        return True


class Servers:
    """All three, with their data and logs in `folder`. A second start on the same folder finds the same data."""

    def __init__(self, folder: Path, *, durable: bool = True) -> None:
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        folder.chmod(0o711)
        self.password = self.secret("password")
        self.s3 = Seaweed(folder, self.password)
        self.redis = Redis(folder, self.password)
        self.postgres = Postgres(folder, self.password, durable)

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.s3.kill()
        self.redis.kill()
        self.postgres.stop()

    def start(self) -> None:
        """Start whichever is not running."""
        for server in (self.s3, self.redis, self.postgres):
            server.launch()
        for server in (self.s3, self.redis, self.postgres):
            server.start()

    def secret(self, name: str) -> str:
        """A random value, kept in a file that only its owner can read."""
        path = self.folder / name
        if not path.exists():
            path.touch(mode=0o600)
            path.write_text(secrets.token_hex(24))
        return path.read_text()

    def environment(self, database: str, bucket: str) -> dict[str, str]:
        return {
            "WORDSIGHT_DATABASE_URL": self.postgres.url(database),
            "WORDSIGHT_REDIS_URL": self.redis.url,
            "WORDSIGHT_S3_ENDPOINT": self.s3.endpoint,
            "WORDSIGHT_S3_ACCESS_KEY": USER,
            "WORDSIGHT_S3_SECRET_KEY": self.password,
            "WORDSIGHT_S3_BUCKET": bucket,
        }

    @contextmanager
    def fresh(self) -> Iterator[dict[str, str]]:
        """The variables for an empty database, an emptied Redis and a bucket that `migrate` has yet to make."""
        name = f"t{secrets.token_hex(6)}"
        self.postgres.execute(f"CREATE DATABASE {name}")
        self.redis.flush()
        try:
            yield self.environment(name, name)
        finally:
            self.start()
            self.postgres.execute(f"DROP DATABASE {name} WITH (FORCE)")
            self.s3.remove_bucket(name)
