"""The rows that the first release wrote, in either database."""

import json
from contextlib import closing

import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import select, text

from wordsight.images import catalogue, row_service
from wordsight.images.schemas import Selection
from wordsight.settings import Settings
from wordsight.store import annotations
from wordsight.store.sql import digest
from wordsight.store.store import Store
from wordsight.store.tables import members

ONE, TWO = "1" * 64, "2" * 64
ROWS = [
    (ONE, "cafe\u0301.jpg", "7", 11),
    (TWO, "cafe\u0301.jpg", None, 21),
    (TWO, "alone.jpg", "7", 31),
    (ONE, "uploaded.jpg", "x" * 3000, 50),
]
INGESTS = [("/photos", 10), ("/shard.tar", 20), ("/photos/alone.jpg", 30)]


def fill(connection):
    def insert(table, **values):
        connection.execute(text(f"INSERT INTO {table} ({', '.join(values)}) VALUES (:{', :'.join(values)})"), values)

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "wordsight_migrations:.")
    command.upgrade(config, "0002")
    insert("collections", name="old", created_at=0)
    insert("feature_versions", subject="image", name="objects", version="v", spec="{}", served=True, created_at=0)
    for key in (ONE, TWO):
        insert("images", id=key, location=key, size=1, width=1, height=1, media_type="image/png", created_at=0)
    insert("features", version_id=1, entity=ONE, value="[]", created_at=0)
    insert("annotations", image_id=ONE, kind="captions", source="coco", value='["A cat."]')
    for image_id, name, external_id, moment in ROWS:
        insert("members", collection_id=1, image_id=image_id, name=name, external_id=external_id, created_at=moment)
    for source, start in INGESTS:
        job = {"id": str(start), "kind": "ingest", "params": json.dumps({"source": source, "collection": "old"})}
        times = {"created_at": start, "started_at": start, "finished_at": start + 5}
        counts = dict.fromkeys(("total", "done", "skipped", "failed"), 0)
        insert("jobs", **job, **times, **counts, trusted=True, status="succeeded", planned=True)


@pytest.mark.parametrize("mode", ["embedded", "cluster"])
def test_rows_keep_their_names_and_ids_and_learn_their_source(mode, request, tmp_path):
    url = request.getfixturevalue("cluster_env")["WORDSIGHT_DATABASE_URL"] if mode == "cluster" else None
    with closing(Store(Settings(home=tmp_path, database_url=url))) as store:
        with store.db.write() as connection:
            fill(connection)
        store.db.migrate()

        found = store.db.all(catalogue.selected(store, Selection()).order_by(members.c.id))
        assert [(row.image_id, row.name, row.external_id) for row in found] == [row[:3] for row in ROWS]
        assert len(row_service.find(store, "old", ["7"])["7"]) == 2
        assert row_service.images_of(store, "old", ["café.jpg", "x" * 3000]) == {"café.jpg": TWO, "x" * 3000: ONE}
        sources = [row.source_key for row in store.db.all(select(members).order_by(members.c.id))]
        assert sources == [digest("/photos"), digest("/shard.tar"), digest("/photos"), None]
        assert annotations.of(store, [ONE])[ONE][0]["value"] == ["A cat."]
        assert catalogue.describe_collections(store) == [
            {"name": "old", "rows": 4, "images": 2, "columns": {}, "features": {"objects": 1}}
        ]
