"""Job kinds of stored texts."""
