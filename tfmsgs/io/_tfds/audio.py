"""Sound files to the integer samples that TFDS gives for them, with soundfile."""

from __future__ import annotations

import io
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfmsgs._runtime.extras import require

# Samples keep their own width, but 24 bits are widened to 32. Lossy formats give 16.
_BITS = {"PCM_S8": 8, "PCM_U8": 8, "PCM_24": 32, "PCM_32": 32, "FLOAT": 32, "DOUBLE": 32}


def decode_audio(data: bytes, dtype: np.dtype[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    """Return samples of the shape (length,) or (length, channels), or raise `ValueError`."""
    soundfile = require("soundfile", extra="audio", purpose="Decoding sound files")
    try:
        with soundfile.SoundFile(io.BytesIO(data)) as file:
            full = 2.0 ** (_BITS.get(file.subtype, 16) - 1)
            samples = np.rint(file.read(always_2d=True) * full).clip(-full, full - 1)
            if (file.subtype, file.format) in (("PCM_24", "WAV"), ("PCM_24", "WAVEX")):
                samples += 255 * (samples < 0)  # pydub fills the new low byte with the sign
            elif file.subtype == "PCM_S8" and dtype == np.uint8:
                samples += full
    except soundfile.SoundFileError as cause:
        raise ValueError(getattr(cause, "error_string", cause)) from None
    channels = shape[1] if len(shape) > 1 else 1
    if channels == 1:
        samples = np.floor(samples.mean(axis=1, keepdims=True))
    elif samples.shape[1] == 1 and channels > 1:
        samples = samples.repeat(channels, axis=1)
    whole: NDArray[Any] = samples.astype(np.int64).astype(dtype)
    return whole if len(shape) > 1 else whole[:, 0]
