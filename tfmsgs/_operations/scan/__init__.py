"""What a model can do besides arithmetic, found without running it."""
