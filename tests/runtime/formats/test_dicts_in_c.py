"""The C reads and writes dicts as the Python code does, and takes all that is usual."""

import copy
import math
import os
import random
from collections import OrderedDict
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from betterproto import Casing
from google.protobuf import json_format

import tfmsgs
from tests.oracle import google_class, schema_pool
from tests.random_messages import random_message
from tests.runtime.formats.transcoders import check_same, python_only
from tests.runtime.samples import Grouped, Kind, Old, google, rules
from tests.runtime.test_differential import odd_records
from tfmsgs._runtime.formats import transcoding
from tfmsgs.google.protobuf import Duration
from tfmsgs.tensorflow import AttrValue, Example, GraphDef

pytestmark = pytest.mark.skipif(tfmsgs.CODEC != "c", reason="compares the C with Python")

ROUNDS = int(os.environ.get("TFMSGS_ROUNDS", 1))
OPTIONS = [(False, Casing.CAMEL), (True, Casing.SNAKE), (False, str.upper)]
ODD_VALUES = [
    *(None, True, False, 0, 1, -1, 7, 2**24 + 1, 2**31, 2**32, 2**63, 2**64, -(2**63) - 1, 10**400),
    *(0.0, -0.0, 0.1, 1.0, 1e-60, 1e39, 3.4028235e38, math.inf, math.nan, -math.nan),
    *("", "1", "-0", "01", "1.0", "1e2", " 1", "1\0", "1e39", "NaN", "-Infinity", "true", "RED"),
    *("OFF", "YQ", "YQ==", "Y", "_-\n", "é", "\udcff", "\ud800", "1.5s", "2020-01-01T00:00:00Z"),
    *(b"", b"\xff", bytearray(b"a"), np.float32(0.1), np.int8(1), Kind.OFF, Old().color),
    *([], [None], [0.1, 2], (1,), {}, {"a": 0.1}, {1: {}, "1": {}}, {True: 1}, OrderedDict()),
    *(timedelta(seconds=-1.5), datetime(2020, 1, 1), datetime(1, 1, 1, tzinfo=UTC), Duration()),
    *({"@type": "x/google.protobuf.Duration", "value": "1s"}, {"@type": "x/y"}, {"@type": 1}),
]


def check_the_c_does_it_all(cls, theirs, pool=None):
    message = cls.parse(theirs.SerializeToString())
    as_json = json_format.MessageToDict(theirs, descriptor_pool=pool)
    with python_only():
        pydicts = [copy.deepcopy(message).to_pydict(c, defaults) for defaults, c in OPTIONS]
        from_json, from_python = cls.from_dict(as_json), cls.from_pydict(pydicts[0])
    assert from_python == message
    for each in message, from_python:
        assert repr([transcoding.to_pydict(each, *options) for options in OPTIONS]) == repr(pydicts)
    assert bytes(transcoding.read_dict(cls, as_json, True)) == bytes(from_json)
    assert bytes(transcoding.read_dict(cls, pydicts[0], False)) == bytes(from_python)


def test_every_kind_of_field_with_every_option(M, GoogleM):
    for seed in range(15 * ROUNDS):
        theirs = random_message(GoogleM, random.Random(seed), depth=1)
        for each in (theirs, theirs.child, *theirs.kids):
            if each.HasField("mask"):
                each.ClearField("mask")
        check_the_c_does_it_all(M, theirs, GoogleM.DESCRIPTOR.file.pool)
        check_the_c_does_it_all(Old, random_message(google(Old), random.Random(seed), depth=2))


@pytest.mark.parametrize("name", ["tensorflow.SavedModel", "xla.HloProto", "tensorflow.Event"])
def test_real_types(name):
    theirs = random_message(google_class(name), random.Random(name))
    check_the_c_does_it_all(tfmsgs.find(name), theirs, schema_pool())


def spoil(value, rng):
    """Put an odd value, or an odd key, somewhere in nested dicts and lists."""
    place = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if value[place] and isinstance(value[place], dict | list) and rng.random() < 0.7:
        spoil(value[place], rng)
    elif isinstance(value, dict) and rng.random() < 0.2:
        value[rng.choice([1, True, "1", "-0", "true", "é", "f", "reference_gemm"])] = value[place]
    else:
        value[place] = copy.deepcopy(rng.choice(ODD_VALUES))


def check_reading(cls, method, value):
    def job():
        message = getattr(cls, method)(value)
        with python_only():
            return bytes(message), message.to_pydict()

    check_same(job)


@pytest.mark.parametrize("direction", ["dict", "pydict"])
def test_every_odd_value_in_every_field(M, direction):
    for cls in M, Old:
        for field in tfmsgs.describe(cls).fields:
            for odd in ODD_VALUES:
                value = {field.name: [odd] if field.repeated else odd}
                if transcoding.read_dict(cls, value, direction == "dict") is not None:
                    check_reading(cls, f"from_{direction}", value)


@pytest.mark.parametrize("direction", ["dict", "pydict"])
def test_an_odd_value_at_any_depth(M, GoogleM, direction):
    rng = random.Random(direction)
    for cls, theirs in [(M, GoogleM), (Old, google(Old)), (Grouped, google(Grouped))] * 8 * ROUNDS:
        message = cls.parse(random_message(theirs, rng, depth=2).SerializeToString())
        whole = list(getattr(message, f"to_{direction}")().items())
        for _ in range(12 if whole else 0):
            value = copy.deepcopy(dict(rng.sample(whole, min(3, len(whole)))))
            spoil(value, rng)
            check_reading(cls, f"from_{direction}", value)


@pytest.mark.parametrize("cls", [Old, Grouped, AttrValue, Example])
def test_unknown_and_mistyped_fields_are_left_out(cls):
    rng = random.Random(cls.__name__)
    for _ in range(150 * ROUNDS):
        data = odd_records(google(cls).DESCRIPTOR, rng)
        check_same(lambda data=data: cls.parse(data).to_pydict())


def test_a_float_stays_the_double_that_it_was_given(M):
    value = {"f": 0.1, "fs": [0.1, 1.0], "kids": [{}, {"child": {"f": 1e-3}}]}
    message = transcoding.read_dict(M, value, False)
    assert (message.f, message.fs, message.kids[1].child.f) == (0.1, [0.1, 1.0], 1e-3)
    assert transcoding.to_pydict(message, False, Casing.CAMEL) == value

    graph = GraphDef.parse(bytes(GraphDef.from_pydict({"node": [{"attr": {"a": {"f": 0.1}}}] * 2})))
    graph.node[1].attr["a"].f = 0.1
    nodes = transcoding.to_pydict(graph, False, Casing.CAMEL)["node"]
    assert [node["attr"]["a"]["f"] for node in nodes] == [float(np.float32(0.1)), 0.1]


def test_odd_items_of_a_built_message_are_written_as_they_read(M):
    for odd in ODD_VALUES:
        for name in "fs", "packed", "kinds", "kids", "durs":
            message = M(f=1e-60)
            getattr(message, name).append(odd)
            check_same(message.to_pydict)
            check_same(lambda message=message: message.to_pydict(include_default_values=True))


@pytest.mark.parametrize("depth", [97, 98, 99, 100, 101, 5000])
def test_the_limit_of_depth_is_the_same(M, depth):
    value = {}
    for _ in range(depth):
        value = {"child": value}
    check_reading(M, "from_dict", value)
    check_reading(M, "from_pydict", value)


def test_a_dict_that_is_emptied_meanwhile_does_no_harm(M):
    class Emptying(timedelta):
        @property
        def nanoseconds(self):
            for container in kids, value:
                container.clear()
            return 0

    kids = [{"msg": "a" * 99, "dur": Emptying(1), "i32": 1}, {"i32": 2}]
    value = {"kids": kids, "i32": 3}
    assert M.from_pydict(value) == M(kids=[M(msg="a" * 99, dur=timedelta(1), i32=1)])


@pytest.mark.parametrize(
    ("records", "sizes"),
    [("b20600", []), ("b20600 b2060107", [7]), ("b20605ffffffff0f b00602 b2060103", [-1, 2, 3])],
)
def test_a_packed_extension_gives_its_value_however_its_records_came(records, sizes):
    data = bytes.fromhex(records)
    [(_, theirs)] = google(rules.Order).FromString(data).ListFields()
    assert theirs == sizes
    expected = {"[runtime_sample.sizes]": sizes} if sizes else {}
    assert rules.Order.parse(data).to_pydict() == rules.Order.parse(data).to_dict() == expected
