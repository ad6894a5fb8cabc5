"""The parts of `ingest`: `sources` list images, `listing` turns them into a job's items, and `loading` fetches them."""
