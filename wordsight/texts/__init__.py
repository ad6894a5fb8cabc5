"""Stored texts: collections of a user's rows, searched by meaning."""
