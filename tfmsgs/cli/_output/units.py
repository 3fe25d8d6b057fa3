"""Sizes, times, shapes and trends as people read them."""

import math
import sys
from collections.abc import Sequence

_BLOCKS = "▁▂▃▄▅▆▇█"
_ASCII_BLOCKS = "_.-=+*#@"


def counted(count: int, unit: str) -> str:
    return f"{count:,} {unit}{'' if count == 1 else 's'}"


def size(count: int) -> str:
    return _scaled(count, ("B", "kB", "MB", "GB", "TB"))


def duration(nanoseconds: float | None) -> str | None:
    return None if nanoseconds is None else _scaled(nanoseconds, ("ns", "us", "ms", "s"))


def _scaled(number: float, units: Sequence[str]) -> str:
    power = 0
    while power + 1 < len(units) and abs(number) >= 999.95:
        number, power = number / 1000, power + 1
    return (
        f"{number:,.4g} {units[power]}" if abs(number) < 9999 else f"{number:,.0f} {units[power]}"
    )


def shape(sizes: Sequence[int | None] | None) -> str:
    if sizes is None:
        return "any shape"
    return f"[{', '.join('?' if size is None else str(size) for size in sizes)}]"


def sparkline(values: Sequence[float]) -> str:
    """One mark for each value, from the lowest to the highest; `!` for one that is not finite."""
    blocks = _BLOCKS if "utf" in sys.stdout.encoding.lower() else _ASCII_BLOCKS
    halves = [value / 2 for value in values if math.isfinite(value)]  # their span cannot overflow
    low, high = min(halves, default=0), max(halves, default=0)
    return "".join(
        blocks[round((value / 2 - low) / (high - low) * 7) if high > low else 3]
        if math.isfinite(value)
        else "!"
        for value in values
    )
