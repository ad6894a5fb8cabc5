"""Vectors that were made elsewhere. They are served, searched and exported, and nothing here computes them."""

from wordsight.encoders.extractor import Extractor, ExtractorSpec


def imported_spec(name: str, dimensions: int) -> ExtractorSpec:
    """Vectors of another length are another version."""
    return ExtractorSpec(name=name, method="imported", model="imported", revision=f"{dimensions} dimensions")


EXTRACTOR: Extractor[ExtractorSpec] = Extractor()
