import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from wordsight.errors import Conflict
from wordsight.store.store import open_store
from wordsight.store.tables import metadata


def test_migrations_build_the_declared_tables(both_modes, store):
    with store.db.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_a_store_from_a_later_version_is_left_alone(store, settings):
    with store.db.write() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(Conflict, match="later version"):
        open_store(settings)
