"""TensorBoard logs, for `scalars`, `show` and `convert`."""
