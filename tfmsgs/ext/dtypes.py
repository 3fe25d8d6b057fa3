"""TensorFlow's and XLA's element types, by name and as numpy's."""

from __future__ import annotations

import functools
import re
from typing import TYPE_CHECKING, Any

from tfmsgs._runtime.errors import DecodeError
from tfmsgs.tensorflow import DataType

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import DTypeLike

    from tfmsgs.xla import PrimitiveType

# Each reference type of a TF1 variable is numbered this far above the type it refers to.
_REFERENCE_OFFSET = 100
_RENAMED = {"float": "float32", "double": "float64", "half": "float16"}
_NAMES: dict[int, str] = {
    member: _RENAMED.get(name := member.name.removeprefix("DT_").lower(), name)
    for member in DataType
    if 0 < member < _REFERENCE_OFFSET
}
_BY_NAME = {name: DataType(number) for number, name in _NAMES.items()}

_XLA_NAMES = {
    "PRED": "bool",
    **{f"S{bits}": f"int{bits}" for bits in (1, 2, 4, 8, 16, 32, 64)},
    **{f"U{bits}": f"uint{bits}" for bits in (1, 2, 4, 8, 16, 32, 64)},
    **{f"F{bits}": f"float{bits}" for bits in (16, 32, 64)},
    **{f"C{bits}": f"complex{bits}" for bits in (64, 128)},
    "BF16": "bfloat16",
    "F4E2M1FN": "float4_e2m1fn",
    **{f"F6{layout}": f"float6_{layout.lower()}" for layout in ("E2M3FN", "E3M2FN")},
    **{
        f"F8{layout}": f"float8_{layout.lower()}"
        for layout in (
            *("E3M4", "E4M3", "E4M3B11FNUZ", "E4M3FN", "E4M3FNUZ"),
            *("E5M2", "E5M2FNUZ", "E8M0FNU"),
        )
    },
}
_FROM_ML_DTYPES = re.compile(r"float[468]_\w+|u?int[124]")


def dtype_name(dtype: int) -> str:
    """Return the name TensorFlow's Python API gives a `DataType`, such as `"float32"`."""
    if dtype - _REFERENCE_OFFSET in _NAMES:
        return f"{_NAMES[dtype - _REFERENCE_OFFSET]}_ref"
    return _NAMES.get(dtype, f"unknown({dtype:d})" if dtype else "invalid")


@functools.lru_cache(maxsize=128)
def numpy_dtype(dtype: int) -> np.dtype[Any]:
    """`to_numpy`, remembered: readers ask once for every tensor."""
    return to_numpy(dtype)


def to_numpy(dtype: int) -> np.dtype[Any]:
    """Return numpy's dtype for this type.

    Strings are `object`, quantized types are their plain integers, and a reference type is the
    type it refers to. Resources and variants have no dtype, and raise `DecodeError`.
    """
    name = dtype_name(dtype).removesuffix("_ref").removeprefix("q")
    return _named("object" if name == "string" else name, dtype_name(dtype))


def data_type(dtype: DTypeLike) -> DataType:
    """Return the `DataType` for a numpy dtype of any byte order, or raise `TypeError`."""
    dtype = _as_dtype(dtype)
    if dtype.kind in "OSUT":
        return DataType.DT_STRING
    # TensorFlow marks a quantized array as a record of one field, named after the type.
    quantized = dtype.names and dtype.names == (f"q{dtype[0].name}",)
    found = _BY_NAME.get(f"q{dtype[0].name}" if quantized else dtype.name)
    if found is None:
        raise TypeError(f"TensorFlow has no type for numpy's {dtype}")
    return found


def primitive_type_to_numpy(element_type: PrimitiveType) -> np.dtype[Any]:
    """Return numpy's dtype for this type. Tuples, tokens and the like raise `DecodeError`."""
    label = element_type.name or str(int(element_type))
    return _named(_XLA_NAMES.get(label, "unknown"), label)


def primitive_type(dtype: DTypeLike) -> PrimitiveType:
    """Return the type for a numpy dtype of any byte order, or raise `TypeError`."""
    from tfmsgs.xla import PrimitiveType

    name = _as_dtype(dtype).name
    for member, numpy_name in _XLA_NAMES.items():
        if numpy_name == name:
            return PrimitiveType[member]
    raise TypeError(f"XLA has no type for numpy's {name}")


def _named(name: str, label: str) -> np.dtype[Any]:
    try:
        return _as_dtype(name)
    except (TypeError, ValueError):
        if not _FROM_ML_DTYPES.fullmatch(name):
            raise DecodeError(f"numpy has no dtype for the element type {label}") from None
    import ml_dtypes

    raise DecodeError(
        f"the element type {label} needs the dtype {name}, which ml-dtypes "
        f"{ml_dtypes.__version__} lacks",
        advice="pip install --upgrade ml-dtypes",
    )


def _as_dtype(dtype: DTypeLike | None) -> np.dtype[Any]:
    import numpy as np

    if dtype is None:
        raise TypeError("None is not a dtype")  # numpy would take it for float64
    if isinstance(dtype, str) and dtype not in np.sctypeDict:
        import ml_dtypes  # noqa: F401 (teaches numpy the names of bfloat16 and its kin)
    return np.dtype(dtype)
