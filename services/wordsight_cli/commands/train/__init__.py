"""Train a new version of a model, as a job."""
