"""Pydantic models that serve as requests, job parameters and the OpenAPI schema."""
