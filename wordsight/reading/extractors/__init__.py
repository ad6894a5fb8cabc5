"""The extractor of the `text` feature."""
