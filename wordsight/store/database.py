"""Connections to SQLite or PostgreSQL, and the schema's version."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import resources
from typing import Any

import orjson
from sqlalchemy import URL, ColumnElement, Connection, Engine, Row, Select, create_engine, event, exc, inspect, make_url

from wordsight.errors import BadInput, Conflict, StoreAway, Unavailable, Unstorable, WordsightError
from wordsight.settings import Settings
from wordsight.store import home
from wordsight.store.sql import PAGE

MIGRATION_LOCK = 0x776F7264
PASSING_STATES = ("08", "25006", "40", "53", "55P03", "57P", "58")
"""SQLSTATEs, or their beginnings: connection lost, read-only in a failover, deadlock, out of disk, memory or
connections, lock timeout, shutting down or starting up, I/O error."""
LIMIT_EXCEEDED = "54"
TIMEOUTS = {
    "connect_timeout": 5,
    "keepalives_idle": 15,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 30_000,
}
"""So that a server that vanishes without closing its connections is noticed in half a minute, not in hours."""


class Database:
    def __init__(self, settings: Settings) -> None:
        self.is_embedded = settings.database_url is None
        self.engine = _sqlite(settings) if self.is_embedded else _postgresql(settings)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A connection outside any transaction."""
        try:
            with self.engine.connect() as connection:
                yield connection
        except (exc.DBAPIError, exc.TimeoutError) as error:
            if known := self._classify(error):
                raise known from error
            raise

    def _classify(self, error: exc.DBAPIError | exc.TimeoutError) -> WordsightError | None:
        """Our error for the driver's, or None if it is a fault in the code.

        psycopg2 raises OperationalError for lasting faults too, so the SQLSTATE decides where there is one.
        """
        original = getattr(error, "orig", error)
        cause = str(original).strip().partition("\n")[0]
        is_operational = isinstance(error, exc.OperationalError | exc.InterfaceError | exc.TimeoutError)
        if self.is_embedded:
            return (
                Unavailable(f"The database {self.engine.url.database} cannot be used: {cause}")
                if is_operational
                else None
            )
        state = getattr(original, "pgcode", None) or ""
        # A connection that is cut in the middle of a statement can raise nearly any class.
        if getattr(error, "connection_invalidated", False) or (is_operational and not state):
            return StoreAway(f"PostgreSQL is not answering: {cause}")
        if state.startswith(PASSING_STATES):
            return StoreAway(f"PostgreSQL cannot do this now: {cause}")
        if state.startswith(LIMIT_EXCEEDED):
            return Unstorable(f"A name or value is too long for PostgreSQL: {cause}")
        return WordsightError(f"PostgreSQL refused a statement: {cause}") if is_operational else None

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction, committed on leaving."""
        with self.read() as connection:
            if not self.is_embedded:
                connection.execution_options(isolation_level="READ COMMITTED")
            with connection.begin():
                if self.is_embedded:
                    # Taken late, SQLite's write lock fails at once instead of waiting its turn.
                    connection.exec_driver_sql("BEGIN IMMEDIATE")
                yield connection

    def all(self, query: Select[*tuple[Any, ...]], **values: Any) -> list[Row[*tuple[Any, ...]]]:
        """`values` fill its `bindparam`s. Build a frequent query once so, since building takes longer than running."""
        with self.read() as connection:
            return list(connection.execute(query, values))

    def first(self, query: Select[*tuple[Any, ...]]) -> Row[*tuple[Any, ...]] | None:
        with self.read() as connection:
            return connection.execute(query.limit(1)).first()

    def pages(
        self, query: Select[*tuple[Any, ...]], key: ColumnElement[Any], size: int = PAGE
    ) -> Iterator[list[Row[*tuple[Any, ...]]]]:
        """All of a query's rows in the order of a unique, selected column, holding no connection between pages."""
        query = query.order_by(key).limit(size)
        page = self.all(query)
        while page:
            yield page
            page = self.all(query.where(key > page[-1]._mapping[key])) if len(page) == size else []

    def is_current(self) -> bool:
        """Whether the schema is this release's, found without importing Alembic."""
        names = (path.name for path in resources.files("wordsight_migrations.versions").iterdir())
        head = max(name[:4] for name in names if name[0].isdigit())
        with self.read() as connection:
            if not inspect(connection).has_table("alembic_version"):
                return False
            version = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar() or ""
        if version > head:
            raise Conflict("This store was written by a later version of Wordsight. Upgrade Wordsight to open it.")
        return version == head

    def migrate(self) -> None:
        """Bring the schema up to date in one transaction. Callers that race take turns."""
        from alembic import command
        from alembic.config import Config

        with self.write() as connection:
            if not self.is_embedded:
                connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({MIGRATION_LOCK})")
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", "wordsight_migrations:.")
            command.upgrade(config, "head")


def _dump_json(value: Any) -> str:
    try:
        return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS).decode()
    except orjson.JSONEncodeError:
        # orjson refuses the lone surrogates that stand for a file name that is not UTF-8.
        return json.dumps(value)


def _engine(url: URL, **options: Any) -> Engine:
    return create_engine(
        url, isolation_level="AUTOCOMMIT", json_serializer=_dump_json, hide_parameters=True, pool_size=8, **options
    )


def _sqlite(settings: Settings) -> Engine:
    url = URL.create("sqlite", database=str(settings.home / home.DATABASE))
    engine = _engine(url, max_overflow=-1, connect_args={"timeout": 120})

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        connection.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; PRAGMA foreign_keys=ON")

    return engine


def _postgresql(settings: Settings) -> Engine:
    assert settings.database_url is not None
    try:
        url = make_url(settings.database_url.get_secret_value())
    except (exc.ArgumentError, ValueError):
        url = URL.create("unreadable")
    if url.get_backend_name() not in ("postgresql", "postgres"):
        raise BadInput("WORDSIGHT_DATABASE_URL must look like postgresql://user:password@host:5432/database")
    if "@" in (url.host or ""):
        # Part of the password was read as the host, which errors would print.
        raise BadInput("WORDSIGHT_DATABASE_URL: write an @ in the password as %40")
    return _engine(
        url.set(drivername="postgresql+psycopg2"),
        pool_pre_ping=True,
        executemany_mode="values_plus_batch",
        connect_args={name: value for name, value in TIMEOUTS.items() if name not in url.query},
    )
