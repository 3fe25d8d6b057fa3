"""What a summary's value means to each of TensorBoard's plug-ins.

TensorFlow 1 and PyTorch use a field for each kind of value. TensorFlow 2 puts all in a tensor, and
names the plug-in in the metadata. `io/c/events.h` reads the plain forms too.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Generic, NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from tfmsgs._runtime.errors import DecodeError
from tfmsgs.io._events.pictures import size_of
from tfmsgs.tensorflow import DataType, HistogramProto, Summary, TensorProto

T = TypeVar("T")
Numbers: TypeAlias = NDArray[np.float64]
Buckets: TypeAlias = tuple[Numbers, Numbers]
"""Edges and counts."""
Image: TypeAlias = tuple[int, int, bytes]
"""Width, height and the encoded file."""

_OWN_FIELDS = {
    "simple_value": "scalars",
    "histo": "histograms",
    "obsolete_old_style_histogram": "histograms",
    "image": "images",
    "audio": "audio",
}


class Plugin(NamedTuple, Generic[T]):
    name: str
    field: int | None
    """By which the C knows it: the number of its own field in `Summary.Value`, or 0 for text."""
    read: Callable[[Summary.Value], T]
    """Raises `DecodeError` if a value is malformed."""
    problem: str
    """How a report of that starts."""


def plugin_of(value: Summary.Value) -> str:
    """Return the plug-in that a value claims, or "": a writer may name it only once for a tag."""
    return _OWN_FIELDS.get(value.value_case or "") or value.metadata.plugin_data.plugin_name


def _tensor(value: Summary.Value) -> TensorProto:
    if (tensor := value.tensor) is None:
        raise DecodeError("it holds no tensor")
    return tensor


def _shape(tensor: TensorProto) -> list[int]:
    return [dimension.size for dimension in tensor.tensor_shape.dim]


def _scalar(value: Summary.Value) -> float:
    if (simple := value.simple_value) is not None:
        return simple
    tensor = _tensor(value)
    if any(size != 1 for size in _shape(tensor)):
        raise DecodeError(f"its shape is {_shape(tensor)}")
    if not isinstance(number := tensor.to_numpy().item(), int | float):
        raise DecodeError("it is not real")
    return float(number)


def _histogram(value: Summary.Value) -> bytes:
    """Return the edges and then the counts, as little-endian doubles."""
    return np.concatenate(_buckets(value), dtype="<f8").tobytes()


def _buckets(value: Summary.Value) -> Buckets:
    if (histo := value.histo) is not None:
        return _from_limits(histo)
    if value.tensor is None and (old := value.obsolete_old_style_histogram) is not None:
        return _from_limits(HistogramProto.FromString(old))
    tensor = _tensor(value)
    shape = _shape(tensor)
    if len(shape) != 2 or shape[1] != 3:
        raise DecodeError(f"its shape is {shape}, not [n, 3]")
    if (buckets := tensor.to_numpy(max_fill_bytes=2**16).ravel()).dtype.kind in "Oc":
        raise DecodeError("it holds no real numbers")
    return _from_buckets(buckets.astype(np.float64, copy=False))


def _from_limits(histo: HistogramProto) -> Buckets:
    """As TensorBoard does, drop the empty buckets at both ends, and end at `min` and `max`.

    The outer limits say little: TensorFlow 1 puts them at the largest double.
    """
    limits, counts = histo.bucket_limit, histo.bucket
    if len(limits) != len(counts):
        raise DecodeError(f"it has {len(counts)} counts for {len(limits)} limits")
    start, end = 0, len(counts)
    while start < end and not counts[start] > 0:
        start += 1
    while start < end and not counts[end - 1] > 0:
        end -= 1
    if start == end:
        return np.zeros(1), np.zeros(0)
    edges = [histo.min, *limits[start : end - 1], histo.max]
    return np.array(edges, np.float64), np.array(counts[start:end], np.float64)


def _from_buckets(numbers: Numbers) -> Buckets:
    """Each three numbers are a left edge, a right edge and a count. A gap becomes a bucket."""
    if not len(numbers):
        return np.zeros(1), np.zeros(0)
    lefts, edges, counts = numbers[0::3], np.append(numbers[0], numbers[1::3]), numbers[2::3]
    gaps = np.flatnonzero(~np.isclose(lefts, edges[:-1], rtol=1e-6, atol=0, equal_nan=True))
    if (lefts[gaps] < edges[gaps]).any():
        raise DecodeError("its buckets overlap, or are out of order")
    return np.insert(edges, gaps + 1, lefts[gaps]), np.insert(counts, gaps, 0)


def _strings(value: Summary.Value) -> list[bytes]:
    tensor = _tensor(value)
    if tensor.dtype != DataType.DT_STRING:
        raise DecodeError("it holds no strings")
    strings, dimensions = tensor.string_val, tensor.tensor_shape.dim
    if len(strings) == (math.prod(_shape(tensor)) if dimensions else 1):
        return strings
    # A shape far larger than the data would otherwise be filled with the last string.
    return list(tensor.to_numpy(max_fill_bytes=2**10).flat)


def _images(value: Summary.Value) -> list[Image]:
    if (image := value.image) is not None:
        width, height, files = image.width, image.height, [image.encoded_image_string]
    else:
        strings = _strings(value)
        if len(strings) < 2 or not all(n.isdigit() and len(n) < 10 for n in strings[:2]):
            raise DecodeError("it does not start with a width and a height")
        width, height, files = int(strings[0]), int(strings[1]), strings[2:]
    if not all(files):
        raise DecodeError("it has no data")
    if width > 0 and height > 0:
        return [(width, height, file) for file in files]
    images = [(*size_of(file), file) for file in files]
    if not all(width and height for width, height, _ in images):
        raise DecodeError("it has no size, and its data gives none")
    return images


def _texts(value: Summary.Value) -> list[str]:
    try:
        return [string.decode() for string in _strings(value)]
    except UnicodeDecodeError:
        raise DecodeError("it is not UTF-8") from None


SCALARS = Plugin("scalars", 2, _scalar, "has no single number for the scalar")
HISTOGRAMS = Plugin("histograms", 5, _histogram, "has a malformed histogram")
IMAGES = Plugin("images", 4, _images, "has a malformed image")
TEXTS = Plugin("text", 0, _texts, "has a malformed text")
