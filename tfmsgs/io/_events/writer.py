"""Writing logs for TensorBoard."""

from __future__ import annotations

import itertools
import os
import platform
import struct
import time
import zlib
from typing import Any, Self, SupportsFloat

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tfmsgs.io._files import locations
from tfmsgs.io._files.locations import Location
from tfmsgs.io._records.framing import framed
from tfmsgs.tensorflow import (
    DataType,
    Event,
    HistogramProto,
    Summary,
    SummaryMetadata,
    TensorProto,
)

_file_numbers = itertools.count()
_PNG = b"\x89PNG\r\n\x1a\n"
_IMAGE_MARKS = (_PNG, b"\xff\xd8\xff", b"GIF8")
_PNG_COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}  # by the number of channels


class EventWriter:
    """Writes a new event file in a run's folder. Use it in a `with` block, or call `close`.

    Each event reaches a local file at once, so TensorBoard keeps up and a crash loses nothing.
    `wall_time` is in seconds since 1970, and by default now.

    Attributes:
        path: The path or URL of the file.
    """

    __module__ = "tfmsgs.io"

    def __init__(self, logdir: Location) -> None:
        now = time.time()
        # Readers take a run's files in the order of their names.
        unique = f"{int(now):010}.{platform.node()}.{os.getpid()}.{next(_file_numbers):06}"
        self.path = locations.join(logdir, f"events.out.tfevents.{unique}")
        locations.make_folder(logdir)
        self._file = locations.open_binary(self.path, "wb")
        self.write(Event(wall_time=now, file_version="brain.Event:2"))

    def scalar(
        self, tag: str, value: SupportsFloat, step: int, *, wall_time: float | None = None
    ) -> None:
        """Log a number, as float32."""
        if isinstance(value, str | bytes):
            raise TypeError(f"a scalar is a number, not {value!r}")
        self._log(Summary.Value(tag=tag, simple_value=float(value)), step, wall_time)

    def histogram(
        self,
        tag: str,
        values: ArrayLike,
        step: int,
        *,
        bins: int | ArrayLike = 30,
        wall_time: float | None = None,
    ) -> None:
        """Log the distribution of finite numbers. `bins` is their number, or their edges."""
        self._log(Summary.Value(tag=tag, histo=_histogram(values, bins)), step, wall_time)

    def image(
        self, tag: str, image: ArrayLike | bytes, step: int, *, wall_time: float | None = None
    ) -> None:
        """Log the bytes of a PNG, JPEG or GIF file, or an array of pixels.

        The array is (height, width), or (height, width, channels) with 1 to 4 channels. Integers
        run from 0 to 255. Floats run from 0 to 1, and are clipped to that.
        """
        self._log(Summary.Value(tag=tag, image=_image(image)), step, wall_time)

    def text(self, tag: str, text: str, step: int, *, wall_time: float | None = None) -> None:
        """Log some text, which TensorBoard shows as Markdown."""
        if not isinstance(text, str):
            raise TypeError(f"text is a str, not {type(text).__name__}")
        tensor = TensorProto(dtype=DataType.DT_STRING, string_val=[text.encode()])
        metadata = SummaryMetadata(plugin_data=SummaryMetadata.PluginData(plugin_name="text"))
        self._log(Summary.Value(tag=tag, tensor=tensor, metadata=metadata), step, wall_time)

    def write(self, event: Event) -> None:
        """Append any Event as it is, such as one with a graph."""
        if not isinstance(event, Event):
            raise TypeError(f"expected a tfmsgs.tensorflow.Event, not {type(event).__name__}")
        self._file.write(framed(bytes(event)))
        self._file.flush()

    def flush(self) -> None:
        """Flush the file. Every write does so already."""
        self._file.flush()

    def close(self) -> None:
        """Finish the file. Closing again does nothing."""
        self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _log(self, value: Summary.Value, step: int, wall_time: float | None) -> None:
        when = time.time() if wall_time is None else wall_time
        self.write(Event(wall_time=when, step=step, summary=Summary(value=[value])))


def _histogram(values: ArrayLike, bins: int | ArrayLike) -> HistogramProto:
    numbers = np.asarray(values, np.float64).ravel()
    if not numbers.size:
        return HistogramProto()
    if not np.isfinite(numbers).all():
        raise ValueError("a histogram cannot hold NaN or infinity")
    low, high = numbers.min(), numbers.max()
    if isinstance(bins, int | np.integer):  # numpy refuses a range too narrow for so many bins
        if bins < 1:
            raise ValueError(f"a histogram has 1 bin or more, not {bins}")
        bins = np.linspace(low, high, bins + 1)
    counts, edges = np.histogram(numbers, bins)
    # Given edges may leave numbers out. TensorBoard ends the outer buckets at min and max.
    below, above = np.sum(numbers < edges[0]), np.sum(numbers > edges[-1])
    return HistogramProto(
        min=low,
        max=high,
        num=numbers.size,
        sum=numbers.sum(),
        sum_squares=numbers.dot(numbers),
        bucket_limit=[*edges.tolist(), max(high, edges[-1])],
        bucket=[below, *counts.tolist(), above],
    )


def _image(image: ArrayLike | bytes) -> Summary.Image:
    if isinstance(image, bytes):
        if not image.startswith(_IMAGE_MARKS):
            raise ValueError("an image given as bytes is a PNG, JPEG or GIF file, and this is none")
        return Summary.Image(encoded_image_string=image)
    pixels = _pixels(np.asarray(image))
    height, width, channels = pixels.shape
    return Summary.Image(
        height=height, width=width, colorspace=channels, encoded_image_string=_png(pixels)
    )


def _pixels(array: NDArray[Any]) -> NDArray[np.uint8]:
    if array.ndim == 2:
        array = array[..., None]
    if array.ndim != 3 or array.shape[2] not in _PNG_COLOUR_TYPES or not array.size:
        raise ValueError(
            f"an image is (height, width) or (height, width, 1 to 4 channels), not {array.shape}"
        )
    if array.dtype.kind not in "iu":
        array = np.rint(array.astype(np.float32).clip(0, 1) * 255)
    if not 0 <= array.min() <= array.max() <= 255:
        raise ValueError("pixels are integers from 0 to 255, or floats that are not NaN")
    return array.astype(np.uint8)


def _png(pixels: NDArray[np.uint8]) -> bytes:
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
