"""What a path holds."""
