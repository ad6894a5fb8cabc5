"""Fills a Feast repository, in Feast's own environment: `feast_repo.py FOLDER REDIS_URL VALUES.npz`."""

import json
import sys
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
from feast import Entity, FeatureStore, FeatureView, Field, FileSource, ValueType
from feast.types import Array, Float32

folder, redis, values = Path(sys.argv[1]), urlsplit(sys.argv[2]), np.load(sys.argv[3])
connection = f"{redis.hostname}:{redis.port},db=5" + (f",password={redis.password}" if redis.password else "")
config = {
    "project": "bench",
    "provider": "local",
    "registry": {"path": str(folder / "registry.db"), "cache_ttl_seconds": 3600},
    "online_store": {"type": "redis", "connection_string": connection},
    "entity_key_serialization_version": 3,
}
(folder / "feature_store.yaml").write_text(json.dumps(config))
frame = pd.DataFrame({"image": values["ids"], "vector": list(values["vectors"]), "number": values["vectors"][:, 0]})
frame["at"] = pd.Timestamp.now("UTC")
frame.to_parquet(folder / "values.parquet")

image = Entity(name="image", join_keys=["image"], value_type=ValueType.STRING)
view = FeatureView(
    name="images",
    entities=[image],
    schema=[Field(name="vector", dtype=Array(Float32)), Field(name="number", dtype=Float32)],
    source=FileSource(path=str(folder / "values.parquet"), timestamp_field="at"),
)
store = FeatureStore(repo_path=str(folder))
store.apply([image, view])
store.write_to_online_store("images", frame)
