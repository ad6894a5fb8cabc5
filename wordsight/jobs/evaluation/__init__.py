"""The two halves of the `evaluate` job."""
