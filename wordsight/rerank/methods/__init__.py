"""Re-ranking methods: readings and their context in, scores out, no storage."""
