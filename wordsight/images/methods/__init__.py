"""Comparing pictures: arrays in, scores out."""
