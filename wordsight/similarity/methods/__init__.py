"""Similarity methods: arrays in, scores out, no storage."""
