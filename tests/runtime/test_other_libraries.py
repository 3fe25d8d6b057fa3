"""Messages that other code makes, or looks at, in ways of its own."""

import copy
import copyreg
import gc
import pickle
import weakref
from datetime import timedelta

import msgspec
import pytest

import tfmsgs
from tests.runtime.samples import ConvKey, GemmKey, Holder, M, google
from tfmsgs import tensorboard
from tfmsgs.tensorflow import AttrValue, GraphDef, MetaGraphDef

USES = {
    "read": lambda m: (m.i32, m.packed, m.key, m.key_case, m.conv.algorithm),
    "assign": lambda m: (setattr(m, "i32", 1), bytes(m)),
    "assign past the class": lambda m: (vars(M)["i32"].__set__(m, 1), bytes(m)),
    "assign a oneof": lambda m: (setattr(m, "key", GemmKey()), bytes(m)),
    "delete": lambda m: delattr(m, "i32"),
    "construct": lambda m: (m.__init__(i32=1), bytes(m)),
    "merge": lambda m: bytes(m.parse(b"\x18\x01")),
    "be a child": lambda m: bytes(M(child=m)),
    "be an item": lambda m: bytes(M(kids=[m])),
    "be a map's value": lambda m: M(named={"a": m}) == M(named={"a": M()}),
    "be copied as an item": lambda m: bytes(copy.deepcopy(M(kids=[m]))),
    "equal": lambda m: m == M(),
    "be equalled": lambda m: M().__eq__(m),
    "collect": lambda m: len(gc.get_referents(m)) > 0,
    "list": M.list_fields,
    "json": M.to_json,
    "pickle": pickle.dumps,
    **{use.__name__: use for use in (bytes, len, bool, repr, copy.copy, copy.deepcopy)},
}


@pytest.mark.parametrize("use", USES.values(), ids=USES)
@pytest.mark.parametrize(
    "make", [object.__new__, lambda c: copyreg._reconstructor(c, object, None)]
)
def test_a_message_that_was_only_allocated_is_an_empty_one(make, use):
    placeholder = M.parse(b"")
    placeholder._serialized_on_wire = False
    assert use(make(M)) == use(placeholder)


def test_an_allocated_object_of_a_class_without_a_schema_is_refused():
    with pytest.raises((TypeError, AttributeError)):
        bytes(object.__new__(tfmsgs.Message))


def test_msgspec_decodes_into_a_message():
    decoded = msgspec.json.decode(b'{"conv":{"algorithm":3},"numbers":[1]}', type=Holder)
    assert bytes(decoded).hex() == "0a020803120101"
    assert msgspec.json.decode(b"{}", type=ConvKey) == ConvKey()


def test_a_time_that_was_read_outlives_the_reader_s_reference():
    """orjson drops its reference to a dataclass's attribute, and then uses the attribute."""
    message = M(dur=timedelta(seconds=1))
    assert weakref.ref(message.dur)() == timedelta(seconds=1)


@pytest.mark.parametrize(
    "assign",
    [
        lambda graph: MetaGraphDef(graph_def=graph),
        lambda graph: bytes(GraphDef(node=[graph.node.add()])),
    ],
)
def test_google_s_message_of_the_same_name_is_refused_with_the_cure(assign):
    words = r"expected tfmsgs\.tensorflow\.(\w+), got \S+\.\1; convert it with \1\.from_pb2"
    with pytest.raises((TypeError, tfmsgs.EncodeError), match=words):
        assign(google(GraphDef)())


@pytest.mark.parametrize("name", ["tensor", "value"])
def test_a_namesake_from_another_package_is_refused_with_the_cure(name):
    with pytest.raises(TypeError, match=r"got tfmsgs\.tensorboard.*TensorProto\.parse\(bytes"):
        setattr(AttrValue(), name, tensorboard.TensorProto())
