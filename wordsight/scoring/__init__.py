"""Answers to requests, from the cache and the store; what they lack goes to an inference operation."""
