"""The requests that `/docs` fills in, sent as they stand."""

import numpy as np

from tests.support.pictures import jpeg
from wordsight.images import extraction
from wordsight.inference.operations import in_process
from wordsight.store import features, images
from wordsight_web.app import create_api
from wordsight_web.backend import Backend

NEEDING_AN_ID = {"correct_words", "switch_feature_version"}
"""Of an image that has been read, or of a version."""


def test_each_example_is_taken(store):
    images.add(store, "default", [image := images.Incoming("cup.jpg", jpeg(1), external_id="A17")])
    features.put(store, extraction.as_configured(store, "siglip2"), {image.id: np.ones(768, np.float32)})
    http = create_api(Backend(store, in_process(store), trusted=True)).test_client()
    operations = {
        operation["operationId"]: (method, path, operation)
        for path, methods in http.get("/openapi.json").json["paths"].items()
        for method, operation in methods.items()
        if "application/json" in operation.get("requestBody", {}).get("content", {})
    }
    assert len(operations) > 10
    for name in dict.fromkeys(["put_texts", "search_texts", "promote_model", *operations]):
        method, path, operation = operations[name]
        given = {"path": {}, "query": {}}
        for parameter in operation["parameters"]:
            if parameter["required"]:
                given[parameter["in"]][parameter["name"]] = parameter.get("example", "0" * 64)
        body = operation["requestBody"]["content"]["application/json"]["example"]
        reply = http.open(path.format(**given["path"]), method=method, query_string=given["query"], json=body)
        assert reply.status_code in ((404,) if name in NEEDING_AN_ID else (200, 201, 202)), (name, reply.json)
