"""Ground words in the pictures of a stored collection, and read their visual features.

python backfill_vocabulary.py COLLECTION es gato cohete café
"""

import sys

from wordsight import Client

collection, lang, *words = sys.argv[1:]

with Client() as client:
    client.run("backfill", {"features": ["siglip2"], "collection": collection})
    job = client.run("ground", {"words": words, "langs": [lang], "source": f"collection:{collection}"})
    print("ground", job["counts"])

    results = client.features(["set", "dispersion"], words=[(word, lang) for word in words])
    for word, result in zip(words, results, strict=True):
        vectors, dispersion = (feature["value"] for feature in result["features"].values())
        print(word, "images", vectors.shape, "dispersion", dispersion)
