"""Store COCO's images with their labels, backfill embeddings, and export them.

python backfill_coco.py instances_val2017.json val2017/ coco.parquet
"""

import sys

from wordsight import Client

annotations, images, out = sys.argv[1:]

with Client() as client:
    source = {"source": client.upload(annotations), "images": client.upload(images)}
    print("ingest", client.run("ingest", {**source, "collection": "coco", "features": []})["counts"])

    wanted = {"features": ["resnet50", "objects"], "collection": "coco"}
    print("to do", client.run("backfill", {**wanted, "dry_run": True})["result"]["missing"])
    job = client.run("backfill", wanted)
    print("backfill", job["counts"])
    for item in client.items(job["id"], "failed"):
        print("failed", item["name"], item["detail"])

    client.download(client.run("export", wanted)["result"]["file"], out)
    print("wrote", out)
