"""The routes, one module an area, found by name."""
