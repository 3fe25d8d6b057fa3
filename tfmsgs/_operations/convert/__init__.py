"""One input, written in another format."""
