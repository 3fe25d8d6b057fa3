"""The error of a failed call."""

from __future__ import annotations

from tfmsgs._runtime.errors import Error
from tfmsgs._runtime.limits import MAX_SIZE
from tfmsgs.tensorflow.error import Code


class ServingError(Error):
    """A call that failed, on the server or on the way to it."""

    __module__ = "tfmsgs.serving"

    code: Code
    """The gRPC status code, such as `Code.NOT_FOUND`."""
    reason: str
    """The server's own words, or what went wrong with the connection."""

    def __init__(self, code: int, reason: str) -> None:
        super().__init__(code, reason)
        self.code = Code.try_value(code)
        self.reason = reason

    def __str__(self) -> str:
        name = self.code.name or f"code {self.code:d}"
        return f"{name}: {self.reason}" if self.reason else name


def check_answer_size(size: int, address: str) -> None:
    if size > MAX_SIZE:
        reason = f"the answer of {address} is past the limit of 2 GiB"
        raise ServingError(Code.RESOURCE_EXHAUSTED, reason)
