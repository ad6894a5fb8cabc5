"""The Pydantic models that all subjects share."""
