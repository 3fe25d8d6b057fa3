"""The C gives what the Python code gives, and takes all that is usual."""

import gc
import json
import math
import random
import struct
import threading
from datetime import UTC, datetime, timedelta

import pytest
from betterproto import Casing

import tfmsgs
from tests.oracle import google_class
from tests.random_messages import random_message
from tests.runtime.formats.transcoders import check_same, python_only
from tests.runtime.samples import Old, google
from tfmsgs._runtime.formats import transcoding
from tfmsgs._runtime.formats.json import lines
from tfmsgs._runtime.formats.json.writer import json_bytes
from tfmsgs._runtime.formats.text.writer import text_bytes
from tfmsgs.google.protobuf import Any, Duration, Timestamp
from tfmsgs.tensorflow import Example, GraphDef, SavedModel, TensorProto

pytestmark = pytest.mark.skipif(tfmsgs.CODEC != "c", reason="compares the C with Python")

OPTIONS = [
    (None, False, Casing.CAMEL),
    ("  ", True, Casing.SNAKE),
    ("", False, str.upper),
    ("\t\u00a0", True, Casing.CAMEL),
]


def check_the_c_does_it_all(message, options=OPTIONS[:1]):
    """Call the C directly, so that giving up fails."""
    cls = type(message)
    with python_only():
        text, compact, indented = message.to_text(), message.to_json(), message.to_json(2)
        from_text, from_json = bytes(cls.from_text(text)), bytes(cls.from_json(compact))
        written = [message.to_json(*each) for each in options]
        dicts = [message.to_dict(casing, defaults) for _, defaults, casing in options]
    assert transcoding.to_text(message) == text
    assert [transcoding.to_json(message, *each) for each in options] == written
    assert repr([transcoding.to_dict(message, *each[1:])[0] for each in options]) == repr(dicts)
    assert bytes(transcoding.read(cls, text, False)) == from_text
    assert bytes(transcoding.read(cls, indented.encode(), True)) == from_json
    assert lines.to_lines(cls, [bytes(message)]) == (f"{compact}\n".encode(), 1)
    assert lines.from_lines(cls, [compact.encode()]) == ([from_json], 1)


def test_every_kind_of_field_with_every_option(M, GoogleM):
    def drop_masks(message):
        message.ClearField("mask")
        for child in (*message.kids, *([message.child] if message.HasField("child") else [])):
            drop_masks(child)

    for seed in range(25):
        theirs = random_message(GoogleM, random.Random(seed), depth=1)
        drop_masks(theirs)
        check_the_c_does_it_all(M.parse(theirs.SerializeToString()), OPTIONS)
        theirs = random_message(google(Old), random.Random(seed), depth=1)
        check_the_c_does_it_all(Old.parse(theirs.SerializeToString()), OPTIONS)


@pytest.mark.parametrize(
    "name", ["tensorflow.SavedModel", "xla.HloProto", "tensorflow.Event", "xla.DebugOptions"]
)
def test_real_types(name):
    theirs = random_message(google_class(name), random.Random(name))
    check_the_c_does_it_all(tfmsgs.find(name).parse(theirs.SerializeToString()))


def test_floats_are_printed_and_parsed_exactly():
    rng = random.Random(1)
    floats = [*struct.unpack("<2000f", rng.randbytes(8000)), 7.038531e-26, 1e-45, 3.4028235e38]
    floats += [2.0**n * step for n in range(-149, 128) for step in (1, 1 - 2**-24)]
    doubles = [*struct.unpack("<2000d", rng.randbytes(16000)), 5e-324, 1e23, 1e16, 1e-4, 1e-5]
    doubles += [2.0**n for n in range(-1074, 1024)] + [-0.0, math.inf, -math.inf]
    check_the_c_does_it_all(TensorProto(float_val=floats, double_val=doubles))


@pytest.mark.parametrize(
    "number",
    [
        "9007199254740993",
        "9007199254740993.00000000000000000001",
        "2.4703282292062327e-324",
        "2.4703282292062328e-324",
        "2.2250738585072011e-308",
        "1.7976931348623158E+308",
        "0.000000000000000000000000000001234567890123456789",
        "1e-99999",
    ],
)
def test_a_number_near_a_tie_is_rounded_as_python_rounds_it(number):
    tensor = transcoding.read(TensorProto, f"double_val: {number}", False)
    assert tensor.double_val == [float(number)]


def test_strings_and_bytes_of_every_short_length():
    rng = random.Random(2)
    data = [rng.randbytes(size) for size in (*range(130), 20_000)]
    names = ["a" * size + odd + "b" for size in range(34) for odd in "\"'\\\0\x7fé\u20ac\U0001f600"]
    check_the_c_does_it_all(TensorProto(string_val=data))
    check_the_c_does_it_all(GraphDef(node=[tfmsgs.tensorflow.NodeDef(input=names)]))


def test_times_across_the_calendar(M):
    rng = random.Random(3)
    days = [datetime(year, 3, 1, tzinfo=UTC) for year in (1, 4, 100, 400, 1900, 2000, 9999)]
    times = [day + timedelta(days=n, seconds=-1) for day in days for n in (-58, 0, 1, 305)]
    kids = [M(ts=time) for time in times]
    kids += [M(ts=Timestamp(seconds=rng.randrange(-(6 * 10**10), 25 * 10**10))) for _ in range(300)]
    durations = [Duration(nanos=-1000), Duration(seconds=-1), Duration(seconds=3, nanos=1)]
    check_the_c_does_it_all(M(kids=kids, durs=durations))


def test_no_any_makes_the_c_give_up_a_model():
    model = SavedModel.from_text("meta_graphs { meta_info_def {} }")
    info = model.meta_graphs[0].meta_info_def
    for url, value in [
        ("x/google.protobuf.Duration", b"\x08\x01"),
        ("x" * 200 + "/tensorflow.NodeDef", b"\x12\x01b\x0a\xc8\x01" + b"a" * 200),  # out of order
        ("x/google.protobuf.Any", bytes(Any.pack(GraphDef(version=1)))),
    ]:
        info.any_info = Any(type_url=url, value=value)
        check_the_c_does_it_all(model)
    for url in "x/not.Known", "x/tensorflow.GraphDef":
        info.any_info = Any(type_url=url, value=b"\xff")
        text = transcoding.to_text(model)
        assert f'type_url: "{url}"' in text
        assert transcoding.read(SavedModel, text, False) == model


@pytest.mark.parametrize(
    "text",
    [
        '{"kids": [{}], "i32": 1, "child": {"u32": "2", "msg": null}, "f": "1.5"}',
        '\ufeff{\r\n\t"raw": "-_8", "ts": "2024-02-29T00:00:00.5+01:30", "kind": 7} ',
        "\ufeff# é\r\npacked: [1, 2] i32: -1; packed: 3, fs: 1.5f child: < flag: True >",
        "msg: 'a\"' \"\\303\\xa9\" ss { value: 'v' key: 'k' } ss {} ss { key: 'k' } kinds: []",
    ],
)
def test_what_people_and_other_programs_write_stays_in_the_c(M, text):
    is_json = text.lstrip("\ufeff").startswith("{")
    with python_only():
        expected = (M.from_json if is_json else M.from_text)(text)
    assert bytes(transcoding.read(M, text, is_json)) == bytes(expected)


@pytest.mark.parametrize("depth", [97, 98, 99, 100, 101, 100_000])
def test_the_limit_of_depth_is_the_same(M, depth):
    check_same(lambda: M.from_json('{"child":' * depth + '{"si": {"a": 1}}' + "}" * depth))
    check_same(lambda: M.from_text("child {" * depth + "si {}" + "}" * depth))
    check_same(lambda: M.from_text("child {" * depth + "}" * depth).to_dict())


@pytest.mark.parametrize(
    "odd",
    [
        b"\x0a",
        b"\x78\x01",
        b"\x0a\x00\x0a\x00",
        b"\x0a\x0a" + b"\x0a\x03\x0a\x01k" * 2,
        b"\x0a\x05\x0a\x03\x0a\x01\xff",
    ],
    ids=["cut short", "unknown field", "merged", "key twice", "not UTF-8"],
)
def test_lines_stop_at_a_record_that_needs_the_codec(odd):
    records = [b"", b"\x0a\x00", odd, b""]
    assert lines.to_lines(Example, records) == (b'{}\n{"features": {}}\n', 2)
    assert lines.to_lines(Example, records, 3) == (b"{}\n", 4)


def test_lines_are_read_into_canonical_records(M):
    given = [b'{"u32": 2, "i32": 1}\n', b"{}", b'{"new": 1}', b"", b"{}"]
    assert lines.from_lines(M, given) == ([b"\x18\x01\x20\x02", b""], 2)
    assert lines.from_lines(M, given, 3) == ([], 3)


def test_a_files_content_says_whether_unknown_fields_were_left_out(M):
    assert json_bytes(M(i32=1)) == (b'{\n  "i32": 1\n}\n', False)
    assert text_bytes(M(msg="é")) == ('msg: "é"\n'.encode(), False)
    strange = M(child=M.parse(b"\xf8\x07\x01"))
    assert json_bytes(strange, None) == (b'{"child": {}}\n', True)
    assert text_bytes(strange) == (b"child {\n}\n", True)


def test_threads_convert_at_once(M):
    message = M(kids=[M(msg="é" * 999, any=Any.pack(M(i32=n))) for n in range(50)])
    results = []

    def convert():
        results.append(M.from_text(M.from_json(message.to_json()).to_text()))

    threads = [threading.Thread(target=convert) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == [message] * 4


def test_building_a_dict_leaves_the_collector_as_it_was(M):
    message = M(any=Any.pack(M(i32=1)))
    try:
        for switch, state in (gc.disable, False), (gc.enable, True):
            switch()
            assert message.to_dict() == json.loads(message.to_json())
            assert gc.isenabled() is state
    finally:
        gc.enable()
