"""The differences between two inputs, each with the path at which it lies."""
