"""What becomes of a file or subfolder that a search meets and cannot open: by default, an error."""

import contextlib
from collections.abc import Callable, Iterator
from contextvars import ContextVar

_handler: ContextVar[Callable[[OSError], object] | None] = ContextVar("handler", default=None)


@contextlib.contextmanager
def handled_by(handler: Callable[[OSError], object]) -> Iterator[None]:
    """Give each error to a function, and search on if it returns."""
    token = _handler.set(handler)
    try:
        yield
    finally:
        _handler.reset(token)


def met(error: OSError) -> None:
    if (handler := _handler.get()) is None:
        raise error
    handler(error)
