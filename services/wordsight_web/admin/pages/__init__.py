"""The pages, one module an area, found by name."""
