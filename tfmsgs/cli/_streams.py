"""Standard streams that tell of every failure, whatever the shell made of them."""

from __future__ import annotations

import contextlib
import errno
import io
import os
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, TextIO

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


class _StandardOutput(io.FileIO):
    def write(self, data: ReadableBuffer) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if sys.platform == "win32" and error.errno == errno.EINVAL:  # its word for EPIPE
                raise BrokenPipeError(errno.EPIPE, os.strerror(errno.EPIPE), "<stdout>") from None
            error.filename = "<stdout>"
            raise


@contextlib.contextmanager
def dependable() -> Iterator[None]:
    """Replace streams that are closed, or unbuffered: Python lets a short write to those pass."""
    before = sys.stdin, sys.stdout, sys.stderr
    # In this order each takes the number of the closed one, which an output file must not get.
    sys.stdin = sys.stdin or _null("r", os.O_WRONLY)
    sys.stdout = sys.stdout or _null("w", os.O_RDONLY)
    sys.stderr = sys.stderr or _null("w", os.O_WRONLY)
    # Only Python's own stream writes Unicode to a Windows console, whatever its code page.
    if before[1] is sys.__stdout__ and not (sys.platform == "win32" and sys.stdout.isatty()):
        sys.stdout.flush()
        raw = _StandardOutput(sys.stdout.fileno(), "w", closefd=False)
        by_line = sys.stdout.isatty() or getattr(sys.stdout, "write_through", False)
        sys.stdout = io.TextIOWrapper(
            io.BufferedWriter(raw), sys.stdout.encoding, line_buffering=by_line
        )
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        yield
    finally:
        for stream in sys.stdout, sys.stderr:
            _drain(stream)
        sys.stdin, sys.stdout, sys.stderr = before


def _null(mode: str, flags: int) -> TextIO:
    """With flags that contradict the mode, every use fails as on the closed stream."""
    return open(os.open(os.devnull, flags), mode, closefd=False, errors="backslashreplace")  # type: ignore[return-value]


def _drain(stream: TextIO) -> None:
    """Drop what cannot be written, or Python would try again at exit and change the status."""
    try:
        stream.flush()
    except OSError:
        os.dup2(null := os.open(os.devnull, os.O_WRONLY), stream.fileno())
        os.close(null)
