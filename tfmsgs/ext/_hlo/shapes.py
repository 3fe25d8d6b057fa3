"""Shapes and layouts as HLO text, such as `f32[4,8]{1,0}`."""

from __future__ import annotations

import re
from collections.abc import Iterator

from tfmsgs._runtime.errors import DecodeError
from tfmsgs.ext._hlo.syntax import (
    braced,
    check_all_known,
    check_known,
    check_only,
    enum_name,
    indexed,
    joined,
    unspellable,
)
from tfmsgs.xla import LayoutProto, PrimitiveType, ShapeProto

_UNBOUNDED = _COMBINED = -(2**63)
_HOLDERS = {PrimitiveType.TUPLE: "({})", PrimitiveType.BUFFER: "b({})"}
_LAYOUT_FIELDS = (
    *("minor_to_major", "tiles", "tail_padding_alignment_in_elements", "element_size_in_bits"),
    *("index_primitive_type", "pointer_primitive_type", "memory_space", "split_configs"),
    *("dynamic_shape_metadata_prefix_bytes", "dim_level_types", "dim_unique", "dim_ordered"),
    "format",
)
_SPARSE_FORMAT = 2


def brief(shape: ShapeProto) -> str:
    """Return the type and sizes of any shape, also of one that XLA would refuse."""
    kind = PrimitiveType(shape.element_type)
    if kind in _HOLDERS:
        return _HOLDERS[kind].format(", ".join(map(brief, shape.tuple_shapes)))
    dynamic = {axis for axis, flag in enumerate(shape.is_dynamic_dimension) if flag}
    sizes = (
        "?" if size == _UNBOUNDED else f"<={size}" if axis in dynamic else size
        for axis, size in enumerate(shape.dimensions)
    )
    return f"{(kind.name or str(int(kind))).lower().removesuffix('_type')}[{joined(sizes)}]"


def shape_text(shape: ShapeProto, *, layout: bool = True) -> str:
    """Return a shape as XLA writes it: `f32[4,8]{1,0}`, or without its layout `f32[4,8]`.

    What HLO text has no form for raises `EncodeError`.
    """
    return Shapes().text(shape, layout)


def plain_text(shape: ShapeProto) -> str:
    """Return a shape for a person: with its layout only where that is not row-major."""

    def unless_usual(layout: re.Match[str]) -> str:
        rank = layout[0].count(",") + 1
        return "" if layout[0] == braced(reversed(range(rank))) else layout[0]

    return re.sub(r"\{[\d,]+\}", unless_usual, shape_text(shape))


class Shapes:
    """Spells each shape and each layout once."""

    def __init__(self) -> None:
        self._shapes: dict[tuple[bytes, bool], str] = {}
        self._layouts: dict[bytes, str] = {}

    def text(self, shape: ShapeProto, layout: bool = True) -> str:
        if (key := (bytes(shape), layout)) not in self._shapes:
            self._shapes[key] = self._spelt(shape, layout)
        return self._shapes[key]

    def _spelt(self, shape: ShapeProto, layout: bool) -> str:
        check_known(shape)
        if form := _HOLDERS.get(shape.element_type):
            check_only(shape, "element_type", "tuple_shapes")
            return form.format(indexed([self.text(each, layout) for each in shape.tuple_shapes]))
        if layout and (key := bytes(shape.layout)) not in self._layouts:
            self._layouts[key] = _layout(shape.layout)
        return _array(shape) + (self._layouts[key] if layout else "")


def _array(shape: ShapeProto) -> str:
    check_only(shape, "element_type", "dimensions", "is_dynamic_dimension", "layout")
    if enum_name(shape, "element_type") == "PRIMITIVE_TYPE_INVALID":
        raise unspellable(shape, "element_type", "while it is unset")
    if any(size < 0 and size != _UNBOUNDED for size in shape.dimensions):
        raise unspellable(shape, "dimensions", f"with the sizes {shape.dimensions}")
    if any(shape.is_dynamic_dimension[len(shape.dimensions) :]):
        raise unspellable(shape, "is_dynamic_dimension", "past the last dimension")
    return brief(shape)


def _layout(layout: LayoutProto) -> str:
    check_all_known(layout)
    check_only(layout, *_LAYOUT_FIELDS)
    # Older releases state that an array is dense. XLA no longer reads any other kind.
    for field, is_sparse in (
        ("format", layout.format == _SPARSE_FORMAT),
        ("dim_level_types", any(layout.dim_level_types)),
        ("dim_unique", not all(layout.dim_unique)),
        ("dim_ordered", not all(layout.dim_ordered)),
    ):
        if is_sparse:
            raise unspellable(layout, field, "for a sparse array")
    tiles = (
        joined("*" if size == _COMBINED else size for size in tile.dimensions)
        for tile in layout.tiles
    )
    splits = (f"{split.dimension}:{joined(split.split_indices)}" for split in layout.split_configs)
    index, pointer = (
        getattr(layout, field) and enum_name(layout, field).lower()
        for field in ("index_primitive_type", "pointer_primitive_type")
    )
    alignment = layout.tail_padding_alignment_in_elements
    parts = {
        "T": ")(".join(tiles),
        "L": alignment if alignment != 1 else 0,
        "#": index,
        "*": pointer,
        "E": layout.element_size_in_bits,
        "S": layout.memory_space,
        "SC": ")(".join(splits),
        "M": layout.dynamic_shape_metadata_prefix_bytes,
    }
    details = "".join(f"{letter}({value})" for letter, value in parts.items() if value)
    inside = joined(layout.minor_to_major) + (details and f":{details}")
    return inside and f"{{{inside}}}"


def member(shape: ShapeProto, index: list[int]) -> ShapeProto:
    """Return the part of a tuple that XLA's shape index leads to."""
    part = shape
    for step in index:
        if not 0 <= step < len(part.tuple_shapes):
            raise DecodeError(f"the shape {brief(shape)} has no member {index}")
        part = part.tuple_shapes[step]
    return part


def arrays(shape: ShapeProto) -> Iterator[ShapeProto]:
    if shape.element_type in _HOLDERS:
        for each in shape.tuple_shapes:
            yield from arrays(each)
    else:
        yield shape
