"""Sets of shards, which declare themselves by `-00001-of-00003` or by TFDS's metadata."""
