"""Compare models on files with known answers."""
