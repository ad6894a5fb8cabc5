"""The functions that score pairs. `models.MODELS` gives them their names."""
