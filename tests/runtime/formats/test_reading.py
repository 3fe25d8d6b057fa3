"""What JSON and text share: merging, other schemas, limits, and files as people save them."""

import copy
import random
import sys
import warnings

import pytest
from google.protobuf import json_format, text_format

from tests.random_messages import random_message
from tfmsgs import DecodeError, EncodeError
from tfmsgs._runtime.formats.reading import unknown_name
from tfmsgs.google.protobuf import Any
from tfmsgs.tensorflow import ConfigProto


def read(target, text, **options):
    is_json = text.lstrip("\ufeff")[:1] in "{["
    return (target.from_json if is_json else target.from_text)(text, **options)


def test_merging_gives_what_google_gives(M, GoogleM, pool):
    rng = random.Random(1)
    for _ in range(20):
        old, new = (random_message(GoogleM, rng, depth=2) for _ in range(2))
        for message in old, new:
            for name in "any", "value", "d", "f", "fs", "kids", "child":  # NaN; merged bytewise
                message.ClearField(name)
        data = old.SerializeToString()
        text, json = text_format.MessageToString(new), json_format.MessageToJson(new)
        merged = GoogleM.FromString(bytes(M.parse(data).from_text(text)))
        assert merged == text_format.Merge(text, GoogleM.FromString(data))
        merged = GoogleM.FromString(bytes(M.parse(data).from_json(json)))
        assert merged == json_format.Parse(json, GoogleM.FromString(data))


@pytest.mark.parametrize(
    "text",
    [
        '{"i32": 0, "conv": {"tensorOpsEnabled": false}}',
        "i32: 0 conv { tensor_ops_enabled: false }",
    ],
)
def test_an_explicit_zero_overrides(M, sample, text):
    key = sample.Key(algorithm=3, tensor_ops_enabled=True)
    message = M(i32=5, msg="kept", conv=key)
    assert read(message, text) is message
    assert message.conv is key
    assert bytes(message) == b"\x12\x04kept\xaa\x01\x02\x08\x03"


@pytest.mark.parametrize("text", ['{"w": 2}', "w { value: 2 }"])
def test_merging_into_a_shallow_copy_leaves_the_originals_plain_values(M, text):
    original = M(w=1)
    assert (read(copy.copy(original), text).w, original.w) == (2, 1)


def test_null_clears_a_field(M):
    assert bytes(M(opt=1, packed=[1]).from_json('{"opt": null, "packed": null}')) == b""


@pytest.mark.parametrize(
    "text", ['{"i32": 1, "packed": [9], "u32": -1}', "i32: 1 packed: 9 u32: -1"]
)
def test_a_failed_merge_changes_nothing(M, text):
    message = M(i32=5, packed=[1])
    with pytest.raises(DecodeError):
        read(message, text)
    assert bytes(message).hex() == "1805420101"


def test_a_placeholder_becomes_present_only_if_the_merge_succeeds():
    config = ConfigProto()
    with pytest.raises(DecodeError):
        config.gpu_options.from_text("allow_growth: true nonsense: 1")
    assert bytes(config) == b""
    config.gpu_options.from_text("allow_growth: true")
    assert bytes(config).hex() == "32022001"


@pytest.mark.parametrize(
    "text",
    [
        '{"new": {"a": [1]}, "kids": [{"new": 1}], "kinds": ["NEW", 1], "i32": 1,'
        ' "byFlag": {"true": "NEW"}, "any": {"@type": "x/no.Such", "a": 1}}',
        "new { a: [1, -inf] b <> c: 'x' 'y' [e.f]: 1 } kids { new: [{}] } kinds: [NEW, 1] i32: 1"
        " by_flag { key: true value: NEW } any { [x/no.Such] { a: 1 } }",
    ],
)
def test_ignore_unknown_lists_what_it_skipped_in_one_warning(M, text):
    with pytest.warns(UserWarning, match="skipped") as caught:
        message = read(M(u32=2), text, ignore_unknown=True)
    assert message == M(i32=1, u32=2, kids=[M()], kinds=[1], any=Any())
    assert [str(warning.message) for warning in caught] == [
        "skipped the field 'new' of M (2 times), the member 'NEW' of Kind (2 times), "
        "an Any of the type 'no.Such'"
    ]
    assert caught[0].filename == __file__


@pytest.mark.parametrize("text", ['{"i32": "x"}', "i32: x"])
def test_ignore_unknown_still_refuses_a_bad_value(M, text):
    with pytest.raises(DecodeError, match=r"M\.i32"):
        read(M, text, ignore_unknown=True)


@pytest.mark.parametrize("text", ['{"oldKnob": [1], "i32": 1}', "old_knob { a: 1 } i32: 1"])
def test_a_reserved_name_is_skipped_with_a_warning(M, text):
    with pytest.warns(UserWarning, match="skipped the retired field 'old_?[kK]nob' of M"):
        assert bytes(read(M, text)).hex() == "1801"


@pytest.mark.parametrize(
    "text",
    [
        '{"deviceAddress": 1, "kind": "BAD_RESULT"}',
        '{"device_address": 1, "kind": 2}',
        "device_address: 1 kind: BAD_RESULT",
    ],
)
def test_former_names_are_read_but_not_written(M, text):
    assert read(M, text).to_text() == "kind: WRONG_RESULT\nbuffer_address: 1\n"


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_line_ends_and_a_byte_order_mark_change_nothing(M, newline, mark):
    text = mark + '# why\n\n\tmsg: "é" # note\ni32: 1'.replace("\n", newline)
    json = mark + '\n{\n\t"msg": "é",\n"i32": 1\n}\n\n'.replace("\n", newline)
    read = [
        M.from_text(text),
        M.from_text(text.encode()),
        M.from_json(json),
        M.from_json(json.encode()),
    ]
    assert [bytes(message).hex() for message in read] == ["1202c3a91801"] * 4


def nested_anys(levels):
    """An Any and the message in it are a level each."""
    pairs, odd = divmod(levels, 2)
    innermost = '"conv":{}' if odd else '"i32":1'
    return "{" + '"any":{"@type":"x/formats.M",' * pairs + innermost + "}" * (pairs + 1)


NESTINGS = {
    "json": lambda n: '{"child":' * n + "{}" + "}" * n,
    "json lists": lambda n: '{"kids":[' * n + "{}" + "]}" * n,
    "json Any": nested_anys,
    "text": lambda n: "child {" * n + "}" * n,
    "text lists": lambda n: "kids: [{" * n + "}]" * n,
}


@pytest.mark.parametrize("nested", NESTINGS.values(), ids=NESTINGS)
def test_a_hundred_levels_pass_and_no_more(M, nested):
    message = read(M, nested(100))
    assert (
        M.from_json(message.to_json()) == M.from_text(message.to_text()) == M.parse(bytes(message))
    )
    for levels in 101, 100_000:
        with pytest.raises(DecodeError, match=r"^1:\d+: .{0,200}nested more than 100 levels"):
            read(M, nested(levels))


@pytest.mark.parametrize("text", ["new {" * 100_000, "[" * 100_000], ids=["text", "json"])
def test_depth_is_limited_in_skipped_input_too(M, text):
    with pytest.raises(DecodeError, match="nested more than 100 levels"):
        read(M, text, ignore_unknown=True)


def test_a_raised_recursion_limit_does_not_let_json_overflow_the_stack(M):
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(10**7)
    try:
        assert M.from_json('{"msg": "' + "[" * 1000 + '"}').msg == "[" * 1000
        with pytest.raises(DecodeError, match="nested more than 100 levels"):
            M.from_json("[" * 10**6)
    finally:
        sys.setrecursionlimit(limit)


def test_a_chain_of_anys_too_deep_to_expand_is_still_written_as_text(M):
    message = M()
    for _ in range(60):
        message = M(any=Any(type_url="x/formats.M", value=bytes(message)))
    assert M.from_text(message.to_text()) == message
    with pytest.raises(EncodeError, match="nested more than 100 levels"):
        message.to_json()


def test_cycles_are_refused(M):
    members = {}
    members["child"] = members
    for from_dict in M.from_dict, M.from_pydict:
        with pytest.raises(DecodeError, match="nested more than 100 levels"):
            from_dict(members)
    message = M()
    message.kids.append(message)
    for write in message.to_json, message.to_text, message.to_pydict:
        with pytest.raises(EncodeError):
            write()


@pytest.mark.parametrize("field", ["i32", "d", "kind"])
@pytest.mark.parametrize("form", ["{}: {}", '{{"{}": {}}}', '{{"{}": "{}"}}'])
def test_a_number_of_a_million_digits_is_refused_in_few_words(M, field, form):
    with pytest.raises(DecodeError) as caught:
        read(M, form.format(field, "9" * 10**6))
    assert len(str(caught.value)) < 200


@pytest.mark.parametrize("number", ["1e999999999", "1e-999999999", "0e99999999999999999999"])
def test_a_huge_exponent_is_not_spelt_out(M, number):
    with pytest.raises(DecodeError, match=r"M\.i32"):
        M.from_json(f'{{"i32": {number}}}')


def test_damaged_input_is_read_or_refused_with_a_decode_error(M, GoogleM):
    rng = random.Random(2)
    refused = 0
    for _ in range(15):
        message = M.parse(random_message(GoogleM, rng, depth=2).SerializeToString())
        for text, parse in (message.to_text(), M.from_text), (message.to_json(), M.from_json):
            for _ in range(20):
                at = rng.randrange(len(text))
                damaged = (
                    text[:at]
                    + rng.choice("{}[]<>:,\"'\\-.0e#\n\ud800")
                    + text[at + rng.randrange(3) :]
                )
                try:
                    with warnings.catch_warnings(action="ignore"):
                        result = parse(damaged, ignore_unknown=rng.random() < 0.5)
                except DecodeError:
                    refused += 1
                else:
                    assert M.from_text(result.to_text()) == result
    assert 100 < refused < 600


@pytest.mark.parametrize(
    ("read", "text", "line", "column"),
    [("from_text", "child {\n  mgs: ''\n}", 2, 3), ("from_json", '{"child":\n {"mgs": ""}}', 2, 3)],
)
def test_an_error_carries_its_parts_as_attributes(M, read, text, line, column):
    with pytest.raises(DecodeError) as caught:
        getattr(M, read)(text)
    error = caught.value
    assert (error.source, error.line, error.column, error.offset) == (None, line, column, None)
    assert (error.path, error.problem) == ("M.child", "M has no field 'mgs'")
    assert error.advice == "did you mean 'msg'?"


@pytest.mark.parametrize(
    ("text", "unknown"),
    [("new: 1", "field"), ("kind: NEW", "member"), ("any { [a/b] {} }", "payload"), ("{", None)],
)
def test_an_unknown_name_is_told_from_a_mistake(M, text, unknown):
    with pytest.raises(DecodeError) as caught:
        M.from_text(text)
    assert unknown_name(caught.value) == unknown
