"""How long `search --word` takes among a million photos, in the store that the settings name. Use an empty one.

    python -m benchmarks.word_search [--photos 1000000]

The rows are synthetic: each photo has five English words, drawn by their frequency. A filled store is used again.
Times are those of the route, called in this process, with nothing cached by Wordsight. A first pass may read the disk.
"""

import argparse
import io
import random
import statistics
import time

import numpy as np
import wordfreq
from sqlalchemy import select

from benchmarks.harness import hardware
from benchmarks.synthetic import image_id
from wordsight.images import extraction
from wordsight.store import counts, tables
from wordsight.store.sql import batched
from wordsight_cli.local import LocalClient

WORDS_A_PHOTO, SMALL = 5, 1000
VOCABULARY = [word for word in wordfreq.top_n_list("en", 50_000) if word.isalpha() and word.isascii()]


def insert_in_bulk(connection, table, rows):
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", rows)
    else:
        lines = io.StringIO("".join("\t".join(map(str, row)) + "\n" for row in rows))
        connection.connection.cursor().copy_expert(f"COPY {table} FROM STDIN", lines)


def fill(store, photos):
    """Rows go in in bulk and in key order, many times faster than by `features.put`. Values are left empty."""
    version, rng = extraction.as_served(store, "text").id, np.random.default_rng(0)
    shares = np.array([wordfreq.word_frequency(word, "en") for word in VOCABULARY])
    (index,) = tables.image_words.indexes
    with store.db.write() as connection:
        index.drop(connection)
        insert = tables.collections.insert().returning(tables.collections.c.id)
        large, small = (connection.scalar(insert.values(name=name)) for name in ("large", "small"))
        for ids in batched(sorted(map(image_id, range(photos))), 20_000):
            drawn = rng.choice(len(VOCABULARY), (len(ids), WORDS_A_PHOTO), p=shares / shares.sum()).tolist()
            owners = np.where(rng.random(len(ids)) < SMALL / photos, small, large).tolist()
            rows = {
                "images (id, location, size, width, height, media_type, created_at)": [
                    (key, key, 1, 1, 1, "image/jpeg", 0) for key in ids
                ],
                "members (collection_id, image_id, name, name_key, created_at)": [
                    (owner, key, key[:12], int(key[:12], 16), 0) for key, owner in zip(ids, owners, strict=True)
                ],
                "features (version_id, entity, value, created_at)": [(version, key, "[]", 0) for key in ids],
                "image_words (version_id, image_id, term, score)": [
                    (version, key, VOCABULARY[word], rng.random())
                    for key, words in zip(ids, drawn, strict=True)
                    for word in set(words)
                ],
            }
            for table, values in rows.items():
                insert_in_bulk(connection, table, values)
        index.create(connection)
        counts.recount(connection)
    if not store.db.is_embedded:  # As autovacuum would by now.
        with store.db.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            connection.exec_driver_sql("VACUUM ANALYZE")


def milliseconds(client, query):
    started = time.perf_counter()
    client.search(**query)
    return 1000 * (time.perf_counter() - started)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--photos", type=int, default=1_000_000)
    arguments, rng = parser.parse_args(), random.Random(0)
    with LocalClient() as client:
        if not client.store.db.first(select(tables.images)):
            fill(client.store, arguments.photos)
        common, middling, rare = VOCABULARY[:30], rng.sample(VOCABULARY[300:3000], 30), VOCABULARY[-30:]
        queries = {
            "The 30 commonest words": [{"word": word} for word in common],
            "Middling words": [{"word": word} for word in middling],
            "Rare words": [{"word": word} for word in rare],
            "Two words, common and middling": [{"word": f"{a} {b}"} for a, b in zip(common, middling, strict=True)],
            "Two of the 150 commonest": [{"word": " ".join(rng.sample(VOCABULARY[:150], 2))} for _ in range(30)],
            "Commonest, in a collection of nearly all": [{"word": word, "collection": "large"} for word in common],
            "Commonest, in a collection of 1,000": [{"word": word, "collection": "small"} for word in common],
        }
        client.search(word="warm")
        print(hardware(), "\n| Query | First pass: median, slowest ms | Second pass |\n|---|---|---|")
        for name, asked in queries.items():
            passes = [[milliseconds(client, query) for query in asked] for _ in range(2)]
            print(f"| {name} |", *(f"{statistics.median(times):.0f}, {max(times):.0f} |" for times in passes))


if __name__ == "__main__":
    main()
