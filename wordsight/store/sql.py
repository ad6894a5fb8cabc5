"""SQL that PostgreSQL and SQLite spell differently, and the limits that both put on values."""

import hashlib
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any, TypeVar

from sqlalchemy import Connection, Double, Table
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

T = TypeVar("T")

PAGE = 2000
"""Rows a query; also well under both databases' limits on bound values."""


class now(FunctionElement[float]):
    """The database's clock, so that leases do not depend on workers' clocks agreeing."""

    type = Double()
    inherit_cache = True


@compiles(now, "postgresql")
def _postgresql_now(*_: Any, **__: Any) -> str:
    return "date_part('epoch', clock_timestamp())"


@compiles(now, "sqlite")
def _sqlite_now(*_: Any, **__: Any) -> str:
    return "((julianday('now') - 2440587.5) * 86400.0)"


def upsert(connection: Connection, table: Table) -> postgresql.Insert | sqlite.Insert:
    """An INSERT that takes an ON CONFLICT clause."""
    return (sqlite if connection.dialect.name == "sqlite" else postgresql).insert(table)  # type: ignore[no-any-return]


def batched(values: Iterable[T], size: int = PAGE) -> Iterator[list[T]]:
    remaining = iter(values)
    while batch := list(islice(remaining, size)):
        yield batch


def storable(text: str) -> str:
    """Escape what a text column cannot hold: NUL, and the bytes of a file name that is not UTF-8."""
    return text.encode(errors="backslashreplace").decode().replace("\0", "\\x00")


@lru_cache(2 * PAGE)  # An ingest asks for each name several times running.
def digest(text: str) -> int:
    """64 bits that stand for a text of any length in an index, however its accents are spelt."""
    data = unicodedata.normalize("NFC", storable(text)).encode()
    return int.from_bytes(hashlib.blake2b(data, digest_size=8).digest(), signed=True)


def cursor_after(rows: Sequence[Any], limit: int) -> str | None:
    """The cursor of the next page, given a page that was read with one row to spare."""
    return str(rows[limit - 1].id) if len(rows) > limit else None
