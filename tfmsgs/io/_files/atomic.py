"""Replace a file all at once, or not at all."""

from __future__ import annotations

import contextlib
import errno
import os
import stat
from collections.abc import Iterator
from typing import BinaryIO


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a binary file that takes the place of `path` if the block ends without an error.

    The old file's permissions and owner carry over, and a symbolic link keeps pointing at the
    new file. A device or a pipe cannot be replaced, so it is written directly.
    """
    try:
        old = os.stat(path)
    except FileNotFoundError:
        old = None
    if old and not stat.S_ISREG(old.st_mode):
        with open(path, "wb") as file:
            yield file
        return
    if old and not os.access(path, os.W_OK):  # renaming over it would defeat the protection
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), os.fspath(path))

    target = os.path.realpath(path)
    draft = os.path.join(os.path.dirname(target), f".tfmsgs-{os.urandom(8).hex()}.tmp")
    mode = 0o600 if old else 0o666  # a private file's new content is never open to others
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if old:
            _copy_access(old, draft)
        os.replace(draft, target)
    except BaseException as error:
        with contextlib.suppress(OSError):
            os.unlink(draft)
        if isinstance(error, OSError) and error.filename == draft:
            error.filename = os.fspath(path)
        raise


def _copy_access(old: os.stat_result, path: str) -> None:
    if hasattr(os, "chown"):
        # Anyone may set a group of their own, but only root may give a file away.
        for owner, group in (-1, old.st_gid), (old.st_uid, -1):
            with contextlib.suppress(OSError):
                os.chown(path, owner, group)
    os.chmod(path, stat.S_IMODE(old.st_mode))
