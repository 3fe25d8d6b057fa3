"""A tree of TFDS features, as the leaves that an Example stores."""

from __future__ import annotations

import dataclasses
import enum
from collections.abc import Iterator
from typing import Any

import numpy as np

from tfmsgs import tensorflow_datasets as tfds

Shape = tuple[int, ...]
"""-1 stands for a size that varies."""

_ENCODINGS = ("none", "bytes", "zlib")
_TEXT = np.dtype(object)


class Form(enum.Enum):
    """How a leaf is stored."""

    VALUES = enum.auto()
    """As the values of an Example's feature."""
    BYTES = enum.auto()
    ZLIB = enum.auto()
    IMAGE = enum.auto()
    UNKNOWN = enum.auto()


@dataclasses.dataclass(frozen=True)
class Leaf:
    path: tuple[str, ...]
    lengths: Shape
    """Those of the sequences around it, the outermost first."""
    title: str
    """Its class in TFDS, such as `Image`."""
    form: Form = Form.UNKNOWN
    dtype: np.dtype[Any] | None = None
    shape: Shape = ()
    classes: int = 0
    is_optional: bool = False
    is_raw: bool = True
    """Whether it comes as it is stored, whatever TFDS would make of it."""

    @property
    def key(self) -> str:
        return "/".join(self.path)

    @property
    def dtype_name(self) -> str | None:
        return None if self.dtype is None else self.dtype.name.replace("object", "bytes")

    @property
    def whole_shape(self) -> list[int | None]:
        return [None if size < 0 else size for size in self.lengths + self.shape]


def leaves(
    feature: tfds.Feature, path: tuple[str, ...] = (), lengths: Shape = ()
) -> Iterator[Leaf]:
    leaf = Leaf(path, lengths, feature.python_class_name.rpartition(".")[2])
    match content := feature.content:
        case tfds.FeaturesDict():
            for name, inner in sorted(content.features.items()):
                yield from leaves(inner, (*path, name), lengths)
        case tfds.Sequence():
            yield from leaves(content.feature, path, (*lengths, content.length))
        case tfds.TensorFeature():
            tensor = _tensor(leaf, content.dtype, content.shape, content.encoding)
            is_raw = tensor.form is Form.UNKNOWN
            yield dataclasses.replace(tensor, is_optional=content.optional, is_raw=is_raw)
        case tfds.TextFeature():
            yield dataclasses.replace(leaf, form=Form.VALUES, dtype=_TEXT, is_raw=False)
        case tfds.ClassLabel():
            label = _tensor(leaf, "int64", tfds.Shape())
            yield dataclasses.replace(label, classes=content.num_classes, is_raw=False)
        case tfds.ImageFeature():
            yield _image(leaf, content)
        case tfds.BoundingBoxFeature():
            yield _tensor(leaf, "float32", tfds.Shape(dimensions=[4]))
        case tfds.AudioFeature() if not content.lazy_decode and content.encoding.lower() in (
            "",
            "none",
        ):
            yield _tensor(leaf, content.dtype, content.shape)
        case _:
            yield leaf


def _dtype(name: str) -> np.dtype[Any] | None:
    if name in ("string", "object", "str", "bytes"):
        return _TEXT
    is_number = name.rstrip("0123456789") in ("bool", "int", "uint", "float", "complex")
    return np.dtype(name) if is_number and name in np.sctypeDict else None


def _tensor(leaf: Leaf, dtype_name: str, given: tfds.Shape, encoding: str = "") -> Leaf:
    dtype, shape, encoding = _dtype(dtype_name), tuple(given.dimensions), encoding.lower() or "none"
    if dtype is None or encoding not in _ENCODINGS or (dtype == _TEXT and encoding != "none"):
        return leaf
    form = (Form.VALUES, Form.BYTES, Form.ZLIB)[_ENCODINGS.index(encoding)]
    # Plain values do not say how they are to be cut along more than one size that varies.
    outer = (-1,) if len(leaf.lengths) > 1 else leaf.lengths
    if form is Form.VALUES and (outer + shape).count(-1) > 1:
        return leaf
    return dataclasses.replace(leaf, form=form, dtype=dtype, shape=shape)


def _image(leaf: Leaf, image: tfds.ImageFeature) -> Leaf:
    shape, dtype = tuple(image.shape.dimensions), _dtype(image.dtype)
    # Pillow would cut a colour of 16 bits to 8.
    channels = {"uint8": (-1, 1, 2, 3, 4), "uint16": (1,), "float32": (1,)}.get(image.dtype, ())
    if len(shape) != 3 or shape[2] not in channels:
        return dataclasses.replace(leaf, form=Form.VALUES, dtype=_TEXT)
    classes = image.label.num_classes
    return Leaf(
        leaf.path, leaf.lengths, leaf.title, Form.IMAGE, dtype, shape, classes, is_raw=False
    )
