"""The kinds of source, one module each."""

from wordsight.images.ingesting.source import Source
from wordsight.images.ingesting.sources import archives, buckets, coco, folders, tables

SOURCES: tuple[Source, ...] = (buckets.SOURCE, folders.SOURCE, archives.SOURCE, coco.SOURCE, tables.SOURCE)
"""The first that takes an input reads it."""
