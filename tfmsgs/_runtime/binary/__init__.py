"""The binary format: the codec, in Python and in C."""
