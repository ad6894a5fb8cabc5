"""The coefficients that ship with Wordsight. `benchmarks/rerank_fit.py` makes them."""

import hashlib
from functools import cache
from pathlib import Path
from typing import NamedTuple

import orjson

PATH = Path(__file__).with_name("default.json")


class BuiltIn(NamedTuple):
    coefficients: dict[str, float]
    mean_photo: list[float]
    siglip_revision: str
    """Of the model whose space `mean_photo` lies in."""
    digest: str


@cache
def built_in() -> BuiltIn:
    data = PATH.read_bytes()
    return BuiltIn(**orjson.loads(data), digest=hashlib.sha256(data).hexdigest()[:16])
