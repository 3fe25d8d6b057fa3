"""A tree of TFDS features, as the leaves that an Example stores."""

from __future__ import annotations

import dataclasses
import enum
from collections.abc import Iterator
from typing import Any, cast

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
    AUDIO = enum.auto()
    """As a sound file, which TFDS calls lazy decoding."""
    UNKNOWN = enum.auto()
    """In a way that only the code of its own class can read."""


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
            yield dataclasses.replace(tensor, is_optional=content.optional)
        case tfds.TextFeature():  # which may be optional without saying so
            yield dataclasses.replace(leaf, form=Form.VALUES, dtype=_TEXT, is_optional=True)
        case tfds.JsonFeature() if leaf.title == "Text" and "use_encoder" in content.json:
            yield _tensor(leaf, "int64", tfds.Shape(dimensions=[-1]))
        case tfds.ClassLabel():
            label = _tensor(leaf, "int64", tfds.Shape())
            yield dataclasses.replace(label, classes=content.num_classes)
        case tfds.ImageFeature():
            image = _image(leaf, content.dtype, tuple(content.shape.dimensions))
            yield dataclasses.replace(image, classes=content.label.num_classes)
        case tfds.VideoFeature():
            frames, *shape = content.shape.dimensions or (-1, -1, -1, 3)
            video = dataclasses.replace(leaf, lengths=(*lengths, frames))
            yield _image(video, content.dtype or "uint8", tuple(shape))
        case tfds.BoundingBoxFeature():
            yield _tensor(leaf, "float32", tfds.Shape(dimensions=[4]))
        case tfds.AudioFeature() if content.lazy_decode:
            dtype, shape = _dtype(content.dtype), list(content.shape.dimensions)
            yield dataclasses.replace(leaf, form=Form.AUDIO, dtype=dtype, shape=tuple(shape))
        case tfds.AudioFeature():
            yield _tensor(leaf, content.dtype, content.shape, content.encoding)
        case tfds.TranslationFeature():
            is_list = content.variable_languages_per_example
            names = ["language", "translation"] if is_list else sorted(content.languages)
            outer = (*lengths, -1) if is_list else lengths
            for name in names:
                yield Leaf((*path, name), outer, leaf.title, Form.VALUES, _TEXT)
        case _:
            yield leaf


def _dtype(name: str) -> np.dtype[Any] | None:
    if name in ("string", "object", "str", "bytes"):
        return _TEXT
    if name == "bfloat16":
        import ml_dtypes  # which is slow to import

        return cast("np.dtype[Any]", np.dtype(ml_dtypes.bfloat16))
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


def _image(leaf: Leaf, dtype_name: str, shape: Shape) -> Leaf:
    """A shape of four sizes is that of a GIF's frames."""
    if len(shape) not in (3, 4) or dtype_name not in ("uint8", "uint16", "float32"):
        return leaf
    return dataclasses.replace(leaf, form=Form.IMAGE, dtype=np.dtype(dtype_name), shape=shape)
