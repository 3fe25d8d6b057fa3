"""The small text that Git LFS leaves in place of a file that was not fetched."""

from tfmsgs._runtime.errors import DecodeError
from tfmsgs.io._files import locations

PROBLEM = "is a Git LFS pointer"
ADVICE = "fetch its content with `git lfs pull`"
START = b"version https://git-lfs"


def is_pointer(head: bytes | bytearray) -> bool:
    return head.startswith(START)


def refuse_pointer(location: str) -> None:
    """Raise `DecodeError` if a file is a pointer."""
    if is_pointer(locations.read_range(location, 0, len(START))):
        raise DecodeError(PROBLEM, source=location, advice=ADVICE) from None
