"""How much memory a few bytes of a message may ask for."""

from tfmsgs._runtime.errors import DecodeError

MAX_FILL_BYTES = 2**30


def check_fill(what: str, fill_bytes: int, limit: int) -> None:
    """Refuse to repeat one value over more than `limit` bytes."""
    if fill_bytes > limit:
        raise DecodeError(
            f"{what} would repeat one value over {fill_bytes:,} bytes, past the limit of {limit:,}",
            advice="raise max_fill_bytes to allow it",
        )
