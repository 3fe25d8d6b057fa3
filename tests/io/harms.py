"""The ways in which a file is lost, each a function of its path and a `random.Random`."""

POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize 99\n" % (b"0" * 64)


def _cut(file, rng):
    """Cut within the first record, line or name. A cut between two can leave a whole file."""
    data = file.read_bytes()
    file.write_bytes(data[: rng.randrange(1, min(len(data) // 2, 16))])


HARMS = {
    "removed": lambda file, _: file.unlink(),
    "emptied": lambda file, _: file.write_bytes(b""),
    "cut": _cut,
    "a pointer": lambda file, _: file.write_bytes(POINTER),
}
