"""Re-ranking readings."""

from typing import Any

from wordsight.rerank.schemas import RerankRequest, RerankResponse
from wordsight.rerank.service import rerank
from wordsight_web.backend import Backend
from wordsight_web.routing import route


@route("POST", "/v1/rerank", scope="score", reply=RerankResponse, direct=True)
def rerank_lists(backend: Backend, body: RerankRequest) -> dict[str, Any]:
    """Put each word's readings in order, by the recogniser's scores, the language and the scene."""
    return rerank(backend.store, backend.infer, body)
