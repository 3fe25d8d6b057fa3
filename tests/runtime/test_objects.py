"""Messages and enums as Python objects: equality, copies, pickles, repr and reflection."""

import copy
import dataclasses
import enum
import math
import pickle
import sys

import pytest

import tfmsgs
from tests.runtime.samples import ConvKey, GemmKey, Kind, M, Old
from tests.runtime.test_assignment import Labelled
from tests.runtime.wire import delimited
from tfmsgs.tensorflow import DataType, GraphDef, NodeDef, TensorProto
from tfmsgs.xla import AutotuneResult

COPIERS = [copy.copy, copy.deepcopy, tfmsgs.replace, lambda m: pickle.loads(pickle.dumps(m))]


@pytest.mark.parametrize("data", ["5a00", "3a00", "aa0100", "f80701", "2d00000080", "880100"])
def test_equality_sees_presence_and_unknown_fields(data):
    message = M.parse(bytes.fromhex(data))
    assert message != M()
    assert message != M.parse(b"\x62\x00")
    assert message == M.parse(bytes.fromhex(data))


def test_floats_compare_at_wire_precision_and_nan_equals_nan():
    assert M(f=0.1) == M.parse(bytes(M(f=0.1)))
    assert M(fs=[math.nan]) == M.parse(bytes.fromhex("9a01040100807f"))
    assert M(d=0.1) != M(d=0.1 + 1e-12)


def test_the_order_of_a_map_does_not_matter():
    assert M(si={"a": 1, "b": 2}) == M(si={"b": 2, "a": 1})
    assert M(si={"a": 1, "b": 2}) != M(si={"b": 1, "a": 2})


def test_other_types_are_unequal_and_messages_have_no_hash():
    assert ConvKey(algorithm=1) != GemmKey(algorithm=1)
    with pytest.raises(TypeError):
        hash(M())


@pytest.mark.parametrize("copier", COPIERS)
def test_a_copy_keeps_unknown_fields_and_presence_and_invents_nothing(copier):
    data = bytes.fromhex("1801 3a00 720408011801 f80701")
    message = M.parse(data)
    assert message.conv.algorithm == 0
    assert bytes(copier(message)) == data
    assert bytes(copier(Old())) == b""


@pytest.mark.parametrize("copier", COPIERS)
def test_a_copy_of_a_subclass_keeps_its_class_and_attributes(copier):
    key = Labelled(algorithm=1)
    key.label = "fast"
    twin = copier(key)
    assert (type(twin), twin.label, twin.algorithm) == (Labelled, "fast", 1)


def test_copy_shares_children_and_deepcopy_does_not():
    message = M.parse(bytes(M(kids=[M(i32=1)], named={"a": M()}, packed=[1])))
    assert copy.copy(message).kids is message.kids
    message.f = 0.1
    twin = copy.deepcopy(message)
    twin.kids[0].i32 = twin.named["a"].i32 = twin.packed[0] = 2
    assert (message.kids[0].i32, message.named["a"].i32, message.packed) == (1, 0, [1])
    assert twin.f == 0.1


def test_deepcopy_lets_go_of_the_input():
    data = delimited(7, b"\x18\x01") + delimited(20, bytes(1000))
    before = sys.getrefcount(data)
    child = copy.deepcopy(M.parse(data).child)
    assert (sys.getrefcount(data), child.i32) == (before, 1)


def test_replace_switches_a_oneof_and_leaves_the_original():
    message = M(i32=1, reference_conv=ConvKey())
    assert bytes(tfmsgs.replace(message, reference_gemm=GemmKey())) == b"\x18\x01\x62\x00"
    assert bytes(message) == b"\x18\x01\x5a\x00"
    with pytest.raises(ValueError, match="oneof"):
        tfmsgs.replace(message, reference_conv=ConvKey(), reference_gemm=GemmKey())


def test_the_dataclass_functions_work_with_oneofs_and_recursion():
    message = M(reference_conv=ConvKey(algorithm=1))
    assert bytes(dataclasses.replace(message, i32=1)) == b"\x18\x01\x5a\x02\x08\x01"
    as_dict = dataclasses.asdict(message)
    assert as_dict["reference_conv"] == {"algorithm": 1, "tensor_ops_enabled": False}
    assert as_dict["child"] is None
    assert [field.name for field in dataclasses.fields(GemmKey)] == ["algorithm"]


def test_our_classes_pickle_by_proto_name():
    data = pickle.dumps(AutotuneResult.ConvKey())
    assert b"xla.AutotuneResult.ConvKey" in data
    assert b"_autotuning" not in data


@pytest.mark.parametrize("value", [NodeDef(name="a"), DataType.DT_FLOAT])
def test_what_restores_a_pickle_is_found_by_its_bare_name_as_yaml_needs(value):
    restore, arguments = value.__reduce_ex__(2)
    assert getattr(sys.modules[restore.__module__], restore.__name__)(*arguments) == value


def test_the_repr_of_a_small_message_rebuilds_it():
    message = M(kind=Kind.OFF, ss={"a": "b"}, kids=[M(from_="x")], reference_gemm=GemmKey())
    text = "M(kind=Kind.OFF, ss={'a': 'b'}, reference_gemm=GemmKey(), kids=[M(from_='x')])"
    assert repr(message) == text


def test_the_repr_of_a_huge_message_is_short():
    cycle = M()
    cycle.child, cycle.kids = cycle, [cycle] * 100
    graph = GraphDef(node=[NodeDef(name="n" * 1000, input=["i"] * 100)] * 5000)
    for message in (
        cycle,
        graph,
        TensorProto(tensor_content=bytes(10**6), float_val=[0.5] * 10**5),
    ):
        assert len(repr(message)) < 1200
    assert "more" in repr(graph)


def test_an_enum_is_a_real_int_enum():
    assert isinstance(DataType.DT_FLOAT, enum.IntEnum)
    assert (str(Kind.OFF), f"{Kind.OFF:>4}", f"{Kind.OFF:d}") == ("OFF", " OFF", "-1")
    assert Kind.from_string("KIND_REDZONE") is Kind(1) is Kind.try_value(1)
    assert {1: "found"}[Kind.KIND_REDZONE] == "found"


@pytest.mark.parametrize("copier", [COPIERS[0], COPIERS[1], COPIERS[3]])
def test_an_unknown_enum_number_survives_copies(copier):
    unknown = copier(TensorProto.parse(b"\x08\x63").dtype)
    assert (type(unknown), unknown, unknown.name, unknown.value) == (DataType, 99, None, 99)
    assert unknown.or_default() is DataType.DT_INVALID
    assert copier(DataType.DT_HALF).or_default() is DataType.DT_HALF


def test_find_takes_names_former_names_and_type_urls():
    for name in ("xla.AutotuneResult", "type.googleapis.com/tensorflow.AutotuneResult"):
        assert tfmsgs.find(name) is AutotuneResult
    assert tfmsgs.find("tensorflow.DataType") is DataType
    assert tfmsgs.find("runtime_sample.M") is M


@pytest.mark.parametrize("name", ["GraphDef", "graphdef", "tensorflow.GrapDef"])
def test_find_suggests_a_near_name(name):
    with pytest.raises(tfmsgs.UnknownTypeError, match=r"did you mean 'tensorflow\.GraphDef'"):
        tfmsgs.find(name)


def test_describe_gives_the_schema_s_names():
    info = tfmsgs.describe(M)
    field = info.by_name["from"]
    assert (field.name, field.attribute, field.number, field.type) == (
        "from",
        "from_",
        30,
        "string",
    )
    assert [member.number for member in info.oneofs["key"]] == [11, 12]
    assert [(f.name, value) for f, value in M(w=0, i32=1).list_fields()] == [("i32", 1), ("w", 0)]
    with pytest.raises(TypeError, match="int is not a tfmsgs message"):
        tfmsgs.describe(1)
