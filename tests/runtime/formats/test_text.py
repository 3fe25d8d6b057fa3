import random

import pytest
from google.protobuf import text_format

from tests.oracle import google_class
from tfmsgs import DecodeError, EncodeError
from tfmsgs._runtime.formats.text.writer import to_text
from tfmsgs.google.protobuf import Any
from tfmsgs.tensorflow import GraphDebugInfo, NodeDef, TensorProto


@pytest.mark.parametrize(
    "text",
    [
        "",
        "# only a comment",
        "i32: 0x1F u32: 017; buffer_address: -9223372036854775808,",
        "f: 1.5f d: -.5e-3 fs: [inf, -Infinity, 1, 2.]",
        "flag: t kind: 99 kinds: [OFF, 1, -1] kinds: WRONG_RESULT",
        "packed: [] packed: 1 packed: [2, 3]",
        "msg: 'a\"' \"b'\" # joined\n 'é\\303\\251'",
        r'raw: "\0\18\377\x9\x41g\a\b\f\n\r\t\v\\n\\\\x"',
        "child < child: { i32: 1 } > kids: [{}, <i32: 1>] kids {}",
        "ss { value: 'b' key: 'a' } ss: [{key: 'c'}, {}] ss { key: 'a' value: 'last' }",
        "im { key: -1 } by_flag { value: OFF } si { key: 'a', value: 0 }",
        "opt: 0 reference_conv {} w {} dur { nanos: 1 } from: 'x' camelName: 1",
        "any { [type.googleapis.com/formats.Key] { algorithm: 1 } }",
        "any { type_url: 'x/no.Such' value: '\\001' }",
    ],
)
def test_text_reads_and_writes_as_google_does(M, GoogleM, pool, text):
    expected = text_format.Parse(text, GoogleM(), descriptor_pool=pool)
    message = M.from_text(text)
    assert GoogleM.FromString(bytes(message)) == expected
    assert message.to_text() == text_format.MessageToString(expected, descriptor_pool=pool)


def test_escapes_that_only_the_specification_has(M):
    assert M.from_text(r'raw: "\?\u00e9\U0001F600\X41"').raw == "?é😀A".encode()


def test_every_byte_after_every_other_is_escaped_as_google_does():
    content = bytes(byte for first in b"\\\0\xff7x" for n in range(256) for byte in (first, n))
    content += random.Random(1).randbytes(10_000)
    text = text_format.MessageToString(
        google_class("tensorflow.TensorProto")(tensor_content=content)
    )
    assert TensorProto(tensor_content=content).to_text() == text
    assert TensorProto.from_text(text).tensor_content == content


def test_a_proto2_string_that_is_not_utf8_survives():
    text = GraphDebugInfo.parse(b"\x0a\x03\xc3\xa9\xff").to_text()
    assert text == 'files: "é\\377"\n'
    assert bytes(GraphDebugInfo.from_text(text)) == b"\x0a\x03\xc3\xa9\xff"


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("i32: 1\r\n\r\nmgs: ''", "3:1: M has no field 'mgs'; did you mean 'msg'?"),
        ("kids {} kids {\n  conv { algo: 1 } }", "2:10: M.kids[1].conv: Key has no field 'algo'"),
        ("i32: 0 i32: 1", "1:8: M: the field 'i32' is given twice"),
        ("reference_conv {} reference_gemm {}", "1:19: M: 'reference_conv' and 'reference_gemm'"),
        ("i32 1", "1:5: M.i32: expected ':', found '1'"),
        ("i32: 1.5", "1:6: M.i32: expected an integer, found '1.5'"),
        ("i32: 10u32: 1", "1:6: M.i32: expected an integer, found '10u32'"),
        ("i32: [1]", "1:6: M.i32: expected an integer, found '['"),
        ("u32: - 1", "1:6: M.u32: -1 is out of range for uint32"),
        ("f: 1,5", "1:6: M has no field '5'"),
        ("f: 010", "1:4: M.f: expected a number, found '010'"),
        ("flag: yes", "1:7: M.flag: expected true or false, found 'yes'"),
        ("kind: off", "1:7: M.kind: Kind has no member 'off'; did you mean 'OFF'?"),
        ("kind: 'OFF'", "1:7: M.kind: expected a member of Kind, with no quotes"),
        ("msg: abc", "1:6: M.msg: expected a string in quotes, found 'abc'"),
        ("msg: “abc”", "1:6: M.msg: expected a string in quotes, found '“'"),
        ("msg: 'abc\n'", "1:6: M.msg: the string is not closed on its line"),
        (r"msg: '\377'", "1:6: M.msg: the string is not valid UTF-8"),
        (r"msg: 'C:\models'", r"1:6: M.msg: the escape \m is not valid; write a backslash as \\"),
        (r"raw: '\777'", r"1:6: M.raw: the escape \777 is not valid"),
        (r"raw: '\ud800'", r"1:6: M.raw: the escape \ud800 is not valid"),
        ("packed: [1, 2,]", "1:15: M.packed[2]: expected an integer, found ']'"),
        ("im { key: 7 value { algorithm: x } }", "1:32: M.im[7].algorithm: expected an integer"),
        ("ss { key: 'a' key: 'b' }", "1:15: M.ss['a']: the field 'key' is given twice"),
        ("child { i32: 1", "1:15: M.child: expected a field name or '}', but the text ends"),
        ("child { i32: 1 >", "1:16: M.child: expected a field name or '}', found '>'"),
        ("}", "1:1: M: expected a field name, found '}'"),
        ("// why", "1:1: M: expected a field name, found '/'; a comment starts with '#'"),
        ("\x1b[2J", r"1:1: M: expected a field name, found '\x1b'"),
        ("any { [x/no.Such] {} }", "1:7: M.any: the Any holds the unknown type 'no.Such'"),
        ("any { [x/formats.Key] {} [x/formats.Key] {} }", "1:26: M.any: an Any holds only one"),
        ("old_knob { a: }", "1:15: M: expected a value, found '}'"),
    ],
)
def test_an_error_gives_line_column_and_path(M, text, error):
    with pytest.raises(DecodeError) as caught:
        M.from_text(text)
    assert str(caught.value).startswith(error)


def test_a_type_url_cannot_inject_fields(M):
    message = M(any=Any(type_url="x/formats.Key] {} } i32: 1 child { any { [x/formats.Key"))
    assert M.from_text(message.to_text()) == message


def test_a_bad_map_value_is_reported_with_its_path():
    with pytest.raises(EncodeError, match=r"NodeDef\.attr\['T'\]"):
        NodeDef(attr={"T": 1}).to_text()


def test_unknown_fields_are_shown_only_on_request(M):
    message = M.parse(bytes.fromhex("1801 f80702 fd0701000000 fa07020803 fa0701ff fb070804fc07"))
    assert message.to_text() == "i32: 1\n"
    assert to_text(message, unknown_fields=True) == (
        'i32: 1\n127: 2\n127: 0x00000001\n127 {\n  1: 3\n}\n127: "\\377"\n127 {\n  1: 4\n}\n'
    )
