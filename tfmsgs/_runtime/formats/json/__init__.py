"""ProtoJSON."""
