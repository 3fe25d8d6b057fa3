"""What can happen to the files of a model or a checkpoint."""

import random
from pathlib import Path


def contents(folder):
    files = (file for file in Path(folder).rglob("*") if file.is_file())
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}


def each_harm(folder, seed):
    """Remove, empty, cut and replace with a pointer each file in turn, and yield which and how."""
    chance = random.Random(seed)
    for name, data in sorted(contents(folder).items()):
        file = Path(folder, name)
        pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 9\n"
        cut = data[: chance.randrange(1, len(data) - 1)]
        for harm, left in {
            "removed": None,
            "emptied": b"",
            "cut": cut,
            "LFS": pointer.encode(),
        }.items():
            file.unlink() if left is None else file.write_bytes(left)
            yield name, harm
        file.write_bytes(data)
