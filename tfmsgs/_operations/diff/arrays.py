"""How two arrays differ."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from numpy.typing import NDArray


def array_difference(a: NDArray[Any], b: NDArray[Any]) -> str | None:
    """Say how two arrays of one dtype and shape differ, bit for bit."""
    import numpy as np

    a, b = a.ravel(), b.ravel()
    bits = (
        a.dtype if a.dtype == object else f"V{a.itemsize}" if a.itemsize > 8 else f"u{a.itemsize}"
    )
    changed = a.view(bits) != b.view(bits)
    if not (count := np.count_nonzero(changed)):
        return None
    note = f"{count:,} of {a.size:,} values differ"
    if a.dtype.kind in "Ob":
        return note
    wide = complex if a.dtype.kind == "c" else np.longdouble if a.dtype.kind in "iu" else float
    with np.errstate(all="ignore"):
        gap = np.abs(a[changed].astype(wide) - b[changed].astype(wide)).max()
    return f"{note}, by at most {float(gap):.6g}"
