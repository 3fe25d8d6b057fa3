"""The image files that logs hold: their kinds, their sizes, and PNG from pixels."""

from __future__ import annotations

import struct
import zlib

import numpy as np
from numpy.typing import ArrayLike, NDArray

_PNG = b"\x89PNG\r\n\x1a\n"
_SUFFIXES = {_PNG: ".png", b"\xff\xd8\xff": ".jpg", b"GIF8": ".gif"}
_PNG_COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}  # by the number of channels
_JPEG_FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}  # the segments that give the size


def suffix_of(data: bytes) -> str | None:
    """Return the suffix of a PNG, JPEG or GIF file."""
    return next((suffix for mark, suffix in _SUFFIXES.items() if data.startswith(mark)), None)


def size_of(data: bytes) -> tuple[int, int]:
    """Return the width and height that a file's header gives, or zeros."""
    suffix = suffix_of(data)
    if suffix == ".png":
        return int.from_bytes(data[16:20]), int.from_bytes(data[20:24])
    if suffix == ".gif":
        return int.from_bytes(data[6:8], "little"), int.from_bytes(data[8:10], "little")
    at = 2
    while suffix and at + 9 <= len(data) and data[at] == 0xFF:
        if data[at + 1] in _JPEG_FRAMES:
            return int.from_bytes(data[at + 7 : at + 9]), int.from_bytes(data[at + 5 : at + 7])
        at += 1 if data[at + 1] == 0xFF else 2 + int.from_bytes(data[at + 2 : at + 4])
    return 0, 0


def pixels_of(image: ArrayLike) -> NDArray[np.uint8]:
    """Return an array as bytes of shape (height, width, channels)."""
    array = np.asarray(image)
    if array.ndim == 2:
        array = array[..., None]
    if array.ndim != 3 or array.shape[2] not in _PNG_COLOUR_TYPES or not array.size:
        raise ValueError(
            f"an image is (height, width) or (height, width, 1 to 4 channels), not {array.shape}"
        )
    if array.dtype.kind not in "iu":
        array = np.rint(np.nan_to_num(array.astype(np.float32)).clip(0, 1) * 255)
    if not 0 <= array.min() <= array.max() <= 255:
        raise ValueError("pixels are integers from 0 to 255, or floats from 0 to 1")
    return array.astype(np.uint8)


def to_png(pixels: NDArray[np.uint8]) -> bytes:
    height, width, channels = pixels.shape
    rows = np.pad(pixels.reshape(height, -1), ((0, 0), (1, 0)))  # each after a 0: no filter
    chunks = (
        b"IHDR" + struct.pack(">IIBB3x", width, height, 8, _PNG_COLOUR_TYPES[channels]),
        b"IDAT" + zlib.compress(rows.tobytes()),
        b"IEND",
    )
    return _PNG + b"".join(
        (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4) for chunk in chunks
    )
