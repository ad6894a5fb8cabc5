"""Sentence similarity and embeddings."""

from typing import Any

from wordsight.similarity.embeddings import embeddings
from wordsight.similarity.schemas import EmbeddingsRequest, EmbeddingsResponse, SimilarityRequest, SimilarityResponse
from wordsight.similarity.service import similarity
from wordsight_web.backend import Backend
from wordsight_web.routing import route


@route("POST", "/v1/similarity", scope="score", reply=SimilarityResponse, direct=True)
def score_similarity(backend: Backend, body: SimilarityRequest) -> dict[str, Any]:
    """Score pairs of sentences, in any languages, from 0 (unrelated) to 1 (the same meaning)."""
    return similarity(backend.store, backend.infer, body, body.pairs)


@route("POST", "/v1/embeddings", scope="score", reply=EmbeddingsResponse, direct=True)
def create_embeddings(backend: Backend, body: EmbeddingsRequest) -> dict[str, Any]:
    """Unit vectors from a similarity model's encoder, in the shape of OpenAI's embeddings API."""
    return embeddings(backend.store, backend.infer, body)
