"""The heavy side of re-ranking: models loaded from the store, and the encoders that they consult."""
