"""The built-in extractors. Each module defines one as `EXTRACTOR`, and imports model libraries inside functions."""
