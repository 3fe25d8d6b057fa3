"""Google's classes, pydantic, JSON Schema, pytest and `help`. Each is imported only on use."""
