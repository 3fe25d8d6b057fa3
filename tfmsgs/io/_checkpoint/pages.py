"""Memory for arrays of middling size, cut from huge pages.

Faulting in new memory 4 kB at a time costs several times more than reading a file into it. numpy
asks Linux for huge pages only from 4 MB on, so smaller arrays share them here.
"""

from __future__ import annotations

import contextlib
import math
import mmap
import sys
import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray

NUMPY_HUGE_PAGES = 4 * 2**20
_SMALLEST = 8 * mmap.PAGESIZE  # so that rounding up to whole pages wastes little
_SLAB_SIZE = 32 * 2**20

_of_thread = threading.local()

if sys.platform == "linux":

    class _Slab:
        """A mapping that is handed out from start to end, and never twice."""

        def __init__(self) -> None:
            self.memory = mmap.mmap(-1, _SLAB_SIZE, mmap.MAP_PRIVATE)
            self.address = np.frombuffer(self.memory, np.uint8).__array_interface__["data"][0]
            self.used = 0
            self.advise(mmap.MADV_HUGEPAGE)

        def advise(self, advice: int, start: int = 0, size: int = _SLAB_SIZE) -> None:
            with contextlib.suppress(OSError):  # the kernel may have no huge pages
                self.memory.madvise(advice, start, size)

    class _Pages:
        """What an array and its views keep alive. Their memory goes back when the last is gone."""

        def __init__(self, slab: _Slab, size: int) -> None:
            self._slab, self._start = slab, slab.used
            self._size = size + -size % mmap.PAGESIZE
            slab.used += self._size
            data = slab.address + self._start, False
            self.__array_interface__ = {
                "shape": (size,),
                "typestr": "u1",
                "data": data,
                "version": 3,
            }

        def __del__(self) -> None:
            if not sys.is_finalizing():
                self._slab.advise(mmap.MADV_DONTNEED, self._start, self._size)


def empty(shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    """Do as `numpy.empty`, for an array that is about to be filled."""
    size = math.prod(shape) * dtype.itemsize
    if sys.platform == "linux" and _SMALLEST <= size < NUMPY_HUGE_PAGES and not dtype.hasobject:
        slab = getattr(_of_thread, "slab", None)
        if slab is None or slab.used + size > _SLAB_SIZE:
            if slab is not None:  # or the kernel would fill the gaps that freed arrays leave
                slab.advise(mmap.MADV_NOHUGEPAGE)
            slab = _of_thread.slab = _Slab()
        return np.asarray(_Pages(slab, size)).view(dtype).reshape(shape)
    return np.empty(shape, dtype)
