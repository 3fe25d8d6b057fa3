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
# A PNG's header has its bits per sample at byte 24, and then its colour type.
_DEEP_CHANNELS = {b"\x10\x02": 3, b"\x10\x04": 2, b"\x10\x06": 4}
_GREY_WEIGHTS = np.array([9797, 19234, 3737])  # libpng's 0.299, 0.587 and 0.114, in 2**15ths


def decode_image(data: bytes, dtype: np.dtype[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    """Return an image, or the frames of one if `shape` has four sizes, or raise `ValueError`.

    If the last size is -1, the image keeps its own channels.
    """
    pillow = require("PIL.Image", extra="images", purpose="Decoding images", package="pillow")
    try:
        with pillow.open(io.BytesIO(data), formats=_FORMATS) as image:
            if dtype == np.float32:  # TFDS stores the four bytes of a number as four channels
                return np.array(image.convert("RGBA")).view("<f4")
            if dtype == np.uint16 and (deep := _deep_pixels(pillow, image, data)) is not None:
                return _with_channels(deep, shape[-1])
            if len(shape) == 3:
                pixels = _pixels(pillow, image, shape[-1])
            else:
                frames = map(image.seek, range(getattr(image, "n_frames", 1)))
                pixels = np.stack([_pixels(pillow, image, shape[-1]) for _ in frames])
    except pillow.UnidentifiedImageError:
        raise ValueError(f"it is none of {', '.join(_FORMATS)}") from None
    except (OSError, EOFError, SyntaxError, pillow.DecompressionBombError) as cause:
        raise ValueError(cause) from None
    return pixels if dtype == np.uint8 else pixels.astype(np.uint16) * 257


def _pixels(pillow: Any, image: Any, channels: int) -> NDArray[Any]:
    if image.mode.startswith("I"):  # grey of 16 bits
        image = pillow.fromarray((np.array(image).astype(np.uint16) >> 8).astype(np.uint8))
    own = image.mode if image.mode in _MODES.values() else None
    mode = _MODES.get(channels) or own or ("RGBA" if "transparency" in image.info else "RGB")
    return np.atleast_3d(np.array(image if image.mode == mode else image.convert(mode)))


def _deep_pixels(pillow: Any, image: Any, data: bytes) -> NDArray[Any] | None:
    """Return the samples of a PNG of 16 bits, or None for any other image."""
    if image.mode.startswith("I"):
        return np.array(image).astype(np.uint16)[..., None]
    channels = _DEEP_CHANNELS.get(data[24:26]) if image.format == "PNG" else None
    if channels is None:
        return None
    # Pillow keeps 8 bits of a colour. Told that the samples are little-endian, it keeps the others.
    with pillow.open(io.BytesIO(data), formats=_FORMATS) as again:
        layout = "RGBA" if channels == 2 else f"{again.mode};16L"
        again.tile = [_with_layout(tile, layout) for tile in again.tile]
        rest = np.array(again)
    if channels == 2:  # whose four bytes all fit
        return rest.view(">u2").astype(np.uint16)
    samples: NDArray[Any] = np.array(image).astype(np.uint16) << 8 | rest
    return samples


def _with_layout(tile: Any, layout: str) -> Any:
    """A tile is a plain tuple before Pillow 11."""
    return getattr(type(tile), "_make", tuple)((*tile[:3], layout))


def _with_channels(pixels: NDArray[Any], channels: int) -> NDArray[Any]:
    own = pixels.shape[2]
    if channels in (-1, own):
        return pixels
    colour = pixels[..., : 1 if own < 3 else 3]
    if channels >= 3:
        colour = np.broadcast_to(colour, (*pixels.shape[:2], 3))
    elif own >= 3:
        colour = ((colour @ _GREY_WEIGHTS + 2**14) >> 15).astype(np.uint16)[..., None]
    alpha = np.full_like(pixels[..., -1:], 2**16 - 1) if own % 2 else pixels[..., -1:]
    return np.concatenate([colour] if channels % 2 else [colour, alpha], axis=2)
