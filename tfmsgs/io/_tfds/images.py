"""Encoded images to arrays of height, width and channels, with Pillow."""

from __future__ import annotations

import io
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfmsgs._runtime.extras import require

_MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}
# Those that TensorFlow decodes. Pillow knows many more, and runs other programs for some.
_FORMATS = ("PNG", "JPEG", "GIF", "BMP", "WEBP")


def decode_image(data: bytes, dtype: np.dtype[Any], channels: int) -> NDArray[Any]:
    """Return an image, or raise `ValueError`. With `channels=-1` it keeps its own."""
    pillow = require("PIL.Image", extra="images", purpose="Decoding images", package="pillow")
    try:
        with pillow.open(io.BytesIO(data), formats=_FORMATS) as image:
            if dtype == np.float32:  # TFDS stores the four bytes of a number as four channels
                return np.array(image.convert("RGBA")).view("<f4")
            if image.mode.startswith("I"):  # grey of 16 bits
                grey = np.array(image).astype(np.uint16)
                if dtype == np.uint16:
                    return grey[..., None]
                image = pillow.fromarray((grey >> 8).astype(np.uint8))
            own = image.mode if image.mode in _MODES.values() else None
            mode = (
                _MODES.get(channels) or own or ("RGBA" if "transparency" in image.info else "RGB")
            )
            pixels = np.atleast_3d(np.array(image if image.mode == mode else image.convert(mode)))
    except pillow.UnidentifiedImageError:
        raise ValueError(f"it is none of {', '.join(_FORMATS)}") from None
    except (OSError, SyntaxError, pillow.DecompressionBombError) as cause:
        raise ValueError(cause) from None
    return pixels if dtype == np.uint8 else pixels.astype(np.uint16) * 257
