"""The requests that `/docs` fills in. Left to itself, it would set every field at once, which few routes take."""

from typing import Any

_PAIR = ["A man is playing a guitar.", "Un hombre toca la guitarra."]
_CANDIDATES = [{"text": "stook", "score": 0.5}, {"text": "stock", "score": 0.4}]

BODIES: dict[str, dict[str, Any]] = {
    "score_similarity": {"pairs": [_PAIR]},
    "create_embeddings": {"input": _PAIR},
    "rerank_lists": {"items": [{"candidates": _CANDIDATES}]},
    "search_images": {"text": "a cup of coffee", "limit": 5},
    "get_features": {"ids": ["A17"], "collection": "default", "features": ["siglip2"]},
    "switch_feature_version": {"version": "0123456789ab"},
    "find_held_files": {"collection": "default", "files": [["cat.jpg", 0]]},
    "change_row": {"columns": {"colour": "red"}},
    "correct_words": {"corrections": [{"was": "stook", "text": "stock"}]},
    "put_texts": {"rows": [{"external_id": "Q1", "text": "How do I reset my password?"}]},
    "search_texts": {"collection": "default", "text": "I forgot my password"},
    "delete_texts": {"external_ids": ["Q1"]},
    "submit_job": {"kind": "backfill", "params": {"features": ["siglip2"], "dry_run": True}},
    "create_key": {"name": "shop", "scopes": ["score"]},
    "promote_model": {"task": "similarity", "alias": "trial"},
    "roll_back_model": {"task": "similarity"},
}
"""By the name of the route's handler."""

PARAMETERS = {"collection": "default", "id": "A17", "name": "default", "alias": "trial"}
"""For those that a route requires. Ids of images, jobs, files and keys come from other replies."""
