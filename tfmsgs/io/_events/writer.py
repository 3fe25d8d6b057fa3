"""Writing logs for TensorBoard."""

from __future__ import annotations

import time
from collections.abc import Mapping
from typing import Self, SupportsFloat

import numpy as np
from numpy.typing import ArrayLike

from tfmsgs._runtime.errors import wrong_type
from tfmsgs.io._events import pictures
from tfmsgs.io._events.log_file import LogFile
from tfmsgs.io._files.locations import Location
from tfmsgs.tensorflow import (
    DataType,
    Event,
    GraphDef,
    HistogramProto,
    Summary,
    SummaryMetadata,
    TensorProto,
)


class EventWriter:
    """Writes a new event file in a run's folder. Use it in a `with` block, or call `close`.

    Each event reaches a local file at once, so TensorBoard keeps up and a crash loses nothing. A
    write that fails raises, and leaves no trace in the file. Threads may share a writer, and in a
    forked child it starts a file of its own. An object store shows nothing before `close`.
    `wall_time` is in seconds since 1970, and by default now.

    Attributes:
        path: The path or URL of the file.
    """

    __module__ = "tfmsgs.io"

    def __init__(self, logdir: Location) -> None:
        self._file = LogFile(logdir)

    @property
    def path(self) -> str:
        return self._file.path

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
        """Log the distribution of some numbers. `bins` is a count, or the edges.

        NaN and infinity have no bucket, and count only in the histogram's `num` and its sums.
        """
        self._log(Summary.Value(tag=tag, histo=_histogram(values, bins)), step, wall_time)

    def image(
        self, tag: str, image: ArrayLike | bytes, step: int, *, wall_time: float | None = None
    ) -> None:
        """Log the bytes of a PNG, JPEG or GIF file, or an array of pixels.

        The array is (height, width), or (height, width, channels) with 1 to 4 channels. Integers
        run from 0 to 255. Floats run from 0 to 1, and are clipped to that; NaN is black.
        """
        self._log(Summary.Value(tag=tag, image=_image(image)), step, wall_time)

    def text(self, tag: str, text: str, step: int, *, wall_time: float | None = None) -> None:
        """Log some text, which TensorBoard shows as Markdown."""
        if not isinstance(text, str):
            raise TypeError(f"text is a str, not {type(text).__name__}")
        tensor = TensorProto(dtype=DataType.DT_STRING, string_val=[text.encode()])
        metadata = SummaryMetadata(plugin_data=SummaryMetadata.PluginData(plugin_name="text"))
        self._log(Summary.Value(tag=tag, tensor=tensor, metadata=metadata), step, wall_time)

    def hparams(self, hparams: Mapping[str, object], *, wall_time: float | None = None) -> None:
        """Log the run's hyperparameters: numbers, strings and bools by name.

        TensorBoard lists them beside the last value of each scalar in this folder and below it.
        It shows only a run's first call.
        """
        from tfmsgs.io._events.hparams import session_start  # loads TensorBoard's messages

        when = time.time() if wall_time is None else wall_time
        self._log(session_start(hparams, when), 0, when)

    def graph(self, graph: GraphDef | bytes, *, wall_time: float | None = None) -> None:
        """Log the run's graph, as a `GraphDef` or the bytes of one."""
        if isinstance(graph, bytes):
            GraphDef.FromString(graph)  # TensorBoard would fail much later, and say less
        elif not isinstance(graph, GraphDef):
            raise TypeError(
                f"expected a tfmsgs.tensorflow.GraphDef or bytes, not {wrong_type(graph)}"
            )
        when = time.time() if wall_time is None else wall_time
        self.write(Event(wall_time=when, graph_def=bytes(graph)))

    def write(self, event: Event) -> None:
        """Append any Event as it is."""
        if not isinstance(event, Event):
            raise TypeError(f"expected a tfmsgs.tensorflow.Event, not {wrong_type(event)}")
        self._file.append(event)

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
    every = np.asarray(values, np.float64).ravel()
    with np.errstate(all="ignore"):
        totals = HistogramProto(num=every.size, sum=every.sum(), sum_squares=every.dot(every))
    numbers = every[np.isfinite(every)]
    if not numbers.size:
        return totals
    low, high = numbers.min(), numbers.max()
    if isinstance(bins, int | np.integer):  # numpy refuses a range too narrow for so many bins
        if bins < 1:
            raise ValueError(f"a histogram has 1 bin or more, not {bins}")
        bins = 2 * np.linspace(low / 2, high / 2, bins + 1)  # their span cannot overflow
        bins[[0, -1]] = low, high
    counts, edges = np.histogram(numbers, bins)
    # Given edges may leave numbers out. TensorBoard ends the outer buckets at min and max.
    below, above = np.sum(numbers < edges[0]), np.sum(numbers > edges[-1])
    totals.min, totals.max = low, high
    totals.bucket_limit = [*edges.tolist(), max(high, edges[-1])]
    totals.bucket = [below, *counts.tolist(), above]
    return totals


def _image(image: ArrayLike | bytes) -> Summary.Image:
    if isinstance(image, bytes):
        if not pictures.suffix_of(image):
            raise ValueError("an image given as bytes is a PNG, JPEG or GIF file, and this is none")
        width, height = pictures.size_of(image)
        return Summary.Image(height=height, width=width, encoded_image_string=image)
    pixels = pictures.pixels_of(image)
    height, width, channels = pixels.shape
    return Summary.Image(
        height=height,
        width=width,
        colorspace=channels,
        encoded_image_string=pictures.to_png(pixels),
    )
