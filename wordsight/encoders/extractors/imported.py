"""Vectors that were made elsewhere. They are served, searched and exported, and nothing here computes them."""

from wordsight.encoders.extractor import Extractor, ExtractorSpec


class ImportedSpec(ExtractorSpec):
    dimensions: int


def imported_spec(name: str, dimensions: int, source: str = "") -> ImportedSpec:
    """`source` tells one set of vectors from another."""
    return ImportedSpec(name=name, method="imported", model="imported", revision=source, dimensions=dimensions)


EXTRACTOR: Extractor[ImportedSpec] = Extractor(spec_type=ImportedSpec)
