"""LiteralProto and numpy. tests/interop/test_app.py compares them with XLA's own constants."""

import numpy as np
import pytest

from tests.oracle import google_class
from tfmsgs import DecodeError
from tfmsgs.xla import LiteralProto, PrimitiveType, ShapeProto

NO_ARRAYS = {"PRIMITIVE_TYPE_INVALID", "TUPLE", "OPAQUE_TYPE", "TOKEN", "BUFFER"}


def literal(shape, rest=""):
    return LiteralProto.from_text(f"shape {{ {shape} }} {rest}")


@pytest.mark.parametrize(
    ("array", "field", "stored"),
    [
        (np.array([True, False]), "preds", [True, False]),
        (np.array([-1, 2], ">i2"), "s16s", b"\xff\xff\x02\x00"),
        (np.array([-1, 2], "i1"), "s8s", b"\xff\x02"),
        (np.array([-1, 2], "i4"), "s32s", [-1, 2]),
        (np.array([2**64 - 1], "u8"), "u64s", [2**64 - 1]),
        (np.array(1.0, "f2"), "f16s", b"\x00\x3c"),
        (np.array([[1, 2], [3, 4]], "f4").T, "f32s", [1, 3, 2, 4]),
        (np.array([1 + 2j], "c8"), "c64s", [1, 2]),
        (np.zeros((2, 0)), "f64s", []),
    ],
)
def test_each_type_has_its_field(array, field, stored):
    ours = LiteralProto.from_numpy(array)
    theirs = ours.to_pb2(google_class("xla.LiteralProto"))
    assert (getattr(theirs, field), theirs.shape.dimensions) == (stored, list(array.shape))
    assert theirs.SerializeToString() == bytes(ours)
    for each in ours, LiteralProto(shape=ours.shape, **{field: stored}):
        back = each.to_numpy()
        np.testing.assert_array_equal(back, array.astype(array.dtype.name), strict=True)
        assert back.flags.writeable


@pytest.mark.parametrize("name", sorted(set(PrimitiveType.__members__) - NO_ARRAYS))
def test_every_element_type_comes_back(name):
    try:
        dtype = PrimitiveType[name].to_numpy()
    except DecodeError as error:
        pytest.skip(str(error))
    array = np.array([[1, 0, 1]]).astype(dtype)
    stored = LiteralProto.from_numpy(array)
    back = LiteralProto.parse(bytes(stored)).to_numpy()
    assert (stored.shape.element_type.name, back.dtype, back.shape) == (name, dtype, (1, 3))
    assert back.tobytes() == array.tobytes()


def test_the_layout_orders_the_values():
    shape = "element_type: S32 dimensions: [2, 3, 4] layout { minor_to_major: [1, 0, 2] }"
    array = literal(shape, f"s32s: {list(range(24))}").to_numpy()
    assert [array[0, 1, 0], array[1, 0, 0], array[0, 0, 1]] == [1, 3, 6]
    assert (array.shape, array.flags.c_contiguous) == ((2, 3, 4), True)


def test_a_narrow_integer_ignores_its_upper_bits():
    array = literal("element_type: S4 dimensions: 2", r's4s: "\xff\x0f"').to_numpy()
    assert array.astype(int).tolist() == [-1, -1]


def test_a_dynamic_dimension_is_cut_to_its_size():
    shape = "element_type: S32 dimensions: [2, 2] is_dynamic_dimension: [false, true]"
    assert literal(shape, "s32s: [1, 2, 3, 4] dynamic_sizes: [2, 1]").to_numpy().tolist() == [
        [1],
        [3],
    ]


def test_dtype_converts_but_changes_no_integer():
    assert LiteralProto.from_numpy([1, 2], PrimitiveType.F32).f32s == [1, 2]
    assert LiteralProto.from_numpy([1, 2], np.uint8).u8s == b"\1\2"
    with pytest.raises(ValueError, match="300 does not fit"):
        LiteralProto.from_numpy([300], np.uint8)
    with pytest.raises(TypeError, match="XLA has no type"):
        LiteralProto.from_numpy(["a"])


@pytest.mark.parametrize(
    ("shape", "rest", "problem"),
    [
        ("element_type: TUPLE tuple_shapes { }", "", "has 0 members, but the shape needs 1"),
        ("element_type: TOKEN", "", "TOKEN"),
        ("element_type: F32 dimensions: 3", "f32s: 1", "has 1 values, but the shape needs 3"),
        ("element_type: F16 dimensions: 1", 'f16s: "a"', "has 1 bytes, but the shape needs 2"),
        ("element_type: F32 dimensions: [4000000000, 4000000000]", "", "has 0 values"),
        ("element_type: F32 dimensions: [0, 4000000000, 4000000000]", "", "numpy cannot hold"),
        ("element_type: F32 dimensions: [-1, -1]", "f32s: 1", "must be known"),
        ("element_type: F32 dimensions: 1 layout { minor_to_major: 1 }", "f32s: 1", "rank is 1"),
        ("element_type: F32 dimensions: 1", "f32s: 1 dynamic_sizes: 2", "bounds"),
        ("element_type: F32 dimensions: 1", "f32s: 1 sparse_indices: 0", "sparse"),
    ],
)
def test_what_is_no_array_is_refused(shape, rest, problem):
    with pytest.raises(DecodeError, match=problem):
        literal(shape, rest).to_numpy()


def test_a_tuple_gives_a_tuple_of_arrays_nested_as_it_is():
    def pack(*members):
        shape = ShapeProto(
            element_type=PrimitiveType.TUPLE, tuple_shapes=[each.shape for each in members]
        )
        return LiteralProto(shape=shape, tuple_literals=list(members))

    first, second = LiteralProto.from_numpy([1.5, 2], "float32"), LiteralProto.from_numpy(7, "int8")
    floats, (number, nothing) = pack(first, pack(second, pack())).to_numpy()
    assert (floats.tolist(), floats.dtype) == ([1.5, 2], "float32")
    assert (number.tolist(), number.dtype, nothing) == (7, "int8", ())
