"""The values of a literal as HLO text, exact to the bit."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from tfmsgs.ext._hlo import shapes
from tfmsgs.ext._hlo.syntax import (
    boolean,
    braced,
    check_only,
    float32,
    float64,
    narrow_float,
    unspellable,
)
from tfmsgs.xla import LiteralProto, PrimitiveType

if TYPE_CHECKING:
    from tfmsgs.ext._arrays import Array

# The types whose field is a list of the values. Most constants are scalars of these, without numpy.
_LISTED: dict[str, Callable[[Any], str]] = {
    "preds": boolean,
    **dict.fromkeys(("s32s", "s64s", "u32s", "u64s"), str),
    "f32s": float32,
    "f64s": float64,
}
# For each type whose NaNs have a payload, its bits.
_MANTISSA_BITS = {
    "float64": 52,
    "float32": 23,
    "float16": 10,
    "bfloat16": 7,
    "float8_e5m2": 2,
    "float8_e4m3": 3,
    "float8_e3m4": 4,
}
_MOST_EMPTY_ROWS = 2**20


def values_text(literal: LiteralProto) -> str:
    """Return what stands between the brackets of `constant(...)`."""
    shape = literal.shape
    if shape.element_type == PrimitiveType.TUPLE:
        check_only(literal, "shape", "tuple_literals")
        return f"( {', '.join(map(values_text, literal.tuple_literals))} )"
    field = f"{(PrimitiveType(shape.element_type).name or '').lower()}s"
    check_only(literal, "shape", "dynamic_sizes", field)
    sizes = shape.dimensions
    if literal.dynamic_sizes not in ([], sizes):
        raise unspellable(literal, "dynamic_sizes", "below the bounds")
    if not sizes and field in _LISTED:
        values = getattr(literal, field)
        if len(values) == 1 and not math.isnan(values[0]):
            return _LISTED[field](values[0])
    if 0 in sizes and math.prod(sizes[: sizes.index(0)]) > _MOST_EMPTY_ROWS:
        raise unspellable(literal, "shape", f"with more than {_MOST_EMPTY_ROWS:,} empty rows")

    from tfmsgs.ext.literals import to_numpy  # numpy is slow to import

    return _nested(_items(to_numpy(literal).reshape(-1)), sizes)


def literal_text(literal: LiteralProto) -> str:
    """Return the values after their shapes, as an attribute has them."""
    if literal.shape.element_type == PrimitiveType.TUPLE:
        check_only(literal, "shape", "tuple_literals")
        return f"( {', '.join(map(literal_text, literal.tuple_literals))} )"
    shape = shapes.shape_text(literal.shape)
    if (rank := len(literal.shape.dimensions)) and shape.endswith("]"):
        shape += braced(reversed(range(rank)))  # or the parser takes the values for a layout
    return f"{shape} {values_text(literal)}"


def _items(flat: Array) -> list[str]:
    if flat.dtype.kind == "c":
        parts = _items(flat.view(flat.real.dtype))
        return [f"({real}, {imag})" for real, imag in zip(parts[::2], parts[1::2], strict=True)]
    name = flat.dtype.name
    if name == "bool":
        return list(map(boolean, flat.tolist()))
    if "int" in name:
        return list(map(str, (flat if flat.dtype.kind in "iu" else flat.astype(int)).tolist()))

    import numpy as np

    with np.errstate(invalid="ignore"):  # a signalling NaN
        wide = flat.astype(float)
    spell = {"float64": float64, "float32": float32}.get(name, narrow_float)
    items = list(map(spell, wide.tolist()))
    bits = flat.view(f"u{flat.itemsize}")
    for index in np.flatnonzero(np.isnan(wide)).tolist():
        items[index] = _nan(int(bits[index]), name, flat.itemsize)
    return items


def _nan(bits: int, dtype: str, size: int) -> str:
    has_sign = not dtype.endswith(("fnuz", "fnu"))
    text = "-nan" if has_sign and bits >> 8 * size - 1 else "nan"
    if width := _MANTISSA_BITS.get(dtype):
        payload, quiet = bits % 2**width, 2 ** (width - 1)
        return text if payload == quiet else f"{text}({payload:#x})"
    return text


def _nested(items: list[str], sizes: list[int]) -> str:
    if 0 in sizes:
        sizes = sizes[: sizes.index(0)]
        items = ["{}"] * math.prod(sizes)
    form = "{{{}}}" if len(sizes) == 1 else "{{ {} }}"
    for size in reversed(sizes):
        items = [form.format(", ".join(items[at : at + size])) for at in range(0, len(items), size)]
    return items[0]
