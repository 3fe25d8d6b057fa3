"""Local and remote locations, globs, atomic writes and CRC-32C."""
