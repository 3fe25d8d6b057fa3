"""How two arrays differ, found a chunk at a time so that it takes little memory."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from numpy.typing import NDArray

_CHUNK_VALUES = 2**16


def array_difference(a: NDArray[Any], b: NDArray[Any]) -> str | None:
    """Say how two arrays of one dtype and shape differ, bit for bit."""
    a, b = a.ravel(), b.ravel()
    spans = (slice(start, start + _CHUNK_VALUES) for start in range(0, a.size, _CHUNK_VALUES))
    return chunk_difference((a[span], b[span]) for span in spans)


def chunk_difference(pairs: Iterable[tuple[NDArray[Any], NDArray[Any]]]) -> str | None:
    """Do the same for two arrays that come as pairs of flat chunks."""
    import numpy as np

    count = size = 0
    gap = None
    for a, b in pairs:
        size += a.size
        width = a.itemsize
        bits = a.dtype if a.dtype == object else f"V{width}" if width > 8 else f"u{width}"
        changed = a.view(bits) != b.view(bits)
        count += (found := int(np.count_nonzero(changed)))
        if found and a.dtype.kind not in "Ob":
            left, right = (a, b) if found == a.size else (a[changed], b[changed])
            with np.errstate(all="ignore"):
                gap = np.maximum(gap or 0.0, _greatest_gap(left, right))  # NaN prevails
    if not count:
        return None
    note = f"{count:,} of {size:,} values differ"
    return note if gap is None else f"{note}, by at most {float(gap):.6g}"


def _greatest_gap(a: NDArray[Any], b: NDArray[Any]) -> float:
    import numpy as np

    if a.dtype.kind in "iu":  # the difference may wrap round, and is then right without its sign
        return float((np.maximum(a, b) - np.minimum(a, b)).view(f"u{a.itemsize}").max())
    wide = complex if a.dtype.kind == "c" else float
    return float(np.abs(a.astype(wide) - b.astype(wide)).max())
