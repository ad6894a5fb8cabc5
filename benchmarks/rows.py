"""Listing collections, and finding and changing rows, in a large collection. Embedded mode, over HTTP.

    python -m benchmarks.rows [--rows 1000000] [--home KEPT]

The rows are made up in the database. Each has an id, two columns, an image of its own and one feature's value.
"""

import argparse
import random
import tempfile
from contextlib import closing
from pathlib import Path

from sqlalchemy import text

from benchmarks.harness import hardware, median_ms, print_columns, wordsight_server
from wordsight.images import extraction
from wordsight.settings import Settings
from wordsight.store import counts, rows
from wordsight.store.sql import digest
from wordsight.store.store import open_store

FILL = (
    """WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < :size)
    INSERT INTO images SELECT lower(hex(randomblob(32))), n, 1, 1, 1, 'image/png', 0 FROM numbers""",
    """INSERT INTO members (collection_id, image_id, name, name_key, external_id, id_key, columns, created_at)
    SELECT :owner, id, rowid || '.jpg', digest(rowid || '.jpg'), 'SKU-' || rowid, digest('SKU-' || rowid),
    json_object('price', rowid / 100.0, 'colour', 'colour ' || (rowid % 12)), 0 FROM images ORDER BY rowid""",
    "INSERT INTO features (version_id, entity, value, created_at) SELECT :version, id, '[]', 0 FROM images ORDER BY id",
)


def fill(home: Path, size: int) -> None:
    with closing(open_store(Settings(home=home))) as store:
        version = extraction.as_configured(store, "objects")
        with store.db.write() as connection:
            connection.connection.create_function("digest", 1, digest)
            connection.exec_driver_sql("PRAGMA cache_size = -500000")
            owner = rows.lock_collection(connection, "shop")
            for statement in FILL:
                connection.execute(text(statement), {"size": size, "owner": owner, "version": version.id})
            rows.set_types(connection, owner, {"price": "number", "colour": "text"}, 0)
            counts.recount(connection)


def measure(home: Path, size: int) -> dict[str, str]:
    def any_row() -> dict[str, str]:
        return {"collection": "shop", "id": f"SKU-{random.randint(1, size)}"}

    with wordsight_server(WORDSIGHT_HOME=home) as server:
        http, features = server.http, {"features": ["objects"], "collection": "shop"}

        def listing(where: str, times: int) -> str:
            return median_ms(lambda: http.get("/v1/images", params={"collection": "shop", "where": where}), times)

        return {
            "`/v1/collections`": median_ms(lambda: http.get("/v1/collections")),
            "A feature by id": median_ms(lambda: http.post("/v1/features", json=features | {"ids": [any_row()["id"]]})),
            "Changing a row": median_ms(
                lambda: http.patch("/v1/rows", params=any_row(), json={"columns": {"price": 1}})
            ),
            "A page of rows, where one in 12 matches": listing("colour=colour 3", 20),
            "A page of rows, where none matches": listing("price<0", 3),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--home", type=Path, help="where to keep the store, for the next run")
    arguments = parser.parse_args()
    print(hardware())
    with tempfile.TemporaryDirectory() as scratch:
        home = arguments.home or Path(scratch, "home")
        if not home.exists():
            fill(home, arguments.rows)
        print_columns("Rows", {f"{arguments.rows:,}": measure(home, arguments.rows)})


if __name__ == "__main__":
    main()
