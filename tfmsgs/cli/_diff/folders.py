"""The differences in what two folders hold besides the thing that each is taken for."""

import hashlib
from collections.abc import Iterator

from tfmsgs.cli._diff.messages import Difference, by_key
from tfmsgs.cli._inputs.kinds import Input
from tfmsgs.io._files import locations, sources


def other_files(a: Input, b: Input) -> Iterator[Difference]:
    """Compare the bytes of the files that are no part of what two folders were taken for."""
    if a.folder and b.folder:
        for name, left, right in by_key(_digests(a, a.folder.name), _digests(b, b.folder.name)):
            if left != right:
                yield Difference(f"files[{name!r}]", left, right)


def _digests(source: Input, folder: str) -> dict[str, str]:
    compared = {tuple(locations.absolute_parts(file)) for file in source.files()}
    depth, digests = len(locations.absolute_parts(folder)), {}
    for file in sources.files_in(folder):
        if (parts := tuple(locations.absolute_parts(file))) not in compared:
            digests["/".join(parts[depth:])] = digest(file)
    return digests


def digest(file: str) -> str:
    with locations.open_binary(file) as stream:
        found = hashlib.file_digest(stream, "sha256").hexdigest()  # type: ignore[call-overload]
    return f"<{locations.size(file):,} bytes, SHA-256 {found[:16]}>"
