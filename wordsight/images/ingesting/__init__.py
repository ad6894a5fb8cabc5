"""The parts of `ingest`: one module lists each kind of source, and the rest bring what they list into the store."""
