"""TensorFlow's and XLA's shapes, as tuples."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from typing import TYPE_CHECKING, TypeAlias

from tfmsgs._runtime.errors import DecodeError

if TYPE_CHECKING:
    from tfmsgs import tensorboard
    from tfmsgs.tensorflow import TensorShapeProto
    from tfmsgs.xla import PrimitiveType, ShapeProto

Shape: TypeAlias = tuple[int | None, ...]

_XLA_UNBOUNDED = -(2**63)


def to_tuple(shape: TensorShapeProto | tensorboard.TensorShapeProto) -> Shape | None:
    """Return the sizes, with `None` for each unknown one; `None` alone if the rank is unknown."""
    if shape.unknown_rank:
        return None
    # Shape inference writes numbers below -1, to tell unknown sizes apart.
    return tuple(dim.size if dim.size >= 0 else None for dim in shape.dim)


def from_tuple(cls: type[TensorShapeProto], sizes: Iterable[int | None] | None) -> TensorShapeProto:
    """Return the shape of these sizes. `None` or -1 is an unknown size; `None` alone, any rank."""
    if sizes is None:
        return cls(unknown_rank=True)
    return cls(dim=[cls.Dim(size=-1 if size is None else size) for size in _checked(sizes)])


def xla_to_tuple(shape: ShapeProto) -> Shape:
    """Return the sizes of an array's shape, with `None` for each dynamic one.

    The shape of a tuple raises `DecodeError`: convert each of its `tuple_shapes`.
    """
    if shape.element_type.name == "TUPLE":
        raise DecodeError(
            "a tuple has no sizes of its own", advice="convert each of its tuple_shapes"
        )
    dynamic = {axis for axis, flag in enumerate(shape.is_dynamic_dimension) if flag}
    return tuple(
        None if axis in dynamic or size < 0 else size for axis, size in enumerate(shape.dimensions)
    )


def xla_from_tuple(
    cls: type[ShapeProto], sizes: Iterable[int | None], element_type: PrimitiveType
) -> ShapeProto:
    """Return the shape of a row-major array. `None` or -1 is a dynamic size without a bound."""
    known = _checked(sizes)
    shape = cls(
        element_type=element_type,
        dimensions=[_XLA_UNBOUNDED if size is None else size for size in known],
        is_dynamic_dimension=[size is None for size in known],
    )
    shape.layout.minor_to_major = list(reversed(range(len(known))))
    return shape


def _checked(sizes: Iterable[int | None]) -> list[int | None]:
    known = [None if size is None or size == -1 else operator.index(size) for size in sizes]
    if any(size is not None and size < 0 for size in known):
        raise ValueError(f"the shape {known} has a negative size; an unknown one is None or -1")
    return known
