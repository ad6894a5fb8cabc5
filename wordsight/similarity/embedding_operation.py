"""Sentence vectors from a similarity model's encoder."""

from base64 import b64encode
from typing import Any

from wordsight.inference.operations import operation
from wordsight.similarity.models import choose
from wordsight.similarity.sentence_level import encode, in_parts
from wordsight.store.store import Store


def _cost_s(_options: dict[str, Any], text: str) -> float:
    return 0.001 + 0.0001 * len(text)


@operation(_cost_s)
def embed_texts(store: Store, options: dict[str, Any], texts: list[str]) -> list[list[Any]]:
    """For each text, its unit vector as little-endian float32 in base64, and its number of tokens."""
    view = choose(store, options["model"]).sentence_encoder()
    results = []
    for part in in_parts([[text] for text in texts]):
        encoded = encode(view, [text for (text,) in part], store.settings)
        for (text,) in part:
            vector, tokens, _ = encoded[text]
            results.append([b64encode(vector.astype("<f4").tobytes()).decode(), len(tokens)])
    return results
