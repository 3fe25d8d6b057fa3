"""JSON, text and dicts."""
