"""`json_schema` against a validator, with Google's JSON as the oracle."""

import functools
import random

import betterproto
import pytest
from google.protobuf import json_format
from jsonschema import Draft202012Validator

import tfmsgs
from tests.random_messages import random_message
from tests.runtime.samples import Grouped, M, Old, google, rules
from tfmsgs import tensorflow, xla
from tfmsgs.google.protobuf import Any, Struct, Value

pytestmark = pytest.mark.once

TYPES = [M, Old, Grouped, rules.Order, tensorflow.NodeDef, xla.AutotuningLog, Any, Struct, Value]


@functools.cache
def validator(cls):
    return Draft202012Validator(tfmsgs.json_schema(cls))


@pytest.mark.parametrize("cls", TYPES)
def test_it_takes_all_that_google_writes(cls):
    Draft202012Validator.check_schema(tfmsgs.json_schema(cls))
    for seed in range(8):
        message = random_message(google(cls), random.Random(seed), depth=2)
        options = {"preserving_proto_field_name": seed & 1, "use_integers_for_enums": seed & 2}
        pool = message.DESCRIPTOR.file.pool
        validator(cls).validate(json_format.MessageToDict(message, descriptor_pool=pool, **options))


@pytest.mark.parametrize(
    "value",
    [
        *({"msg": each} for each in ("x", None, 1, [])),
        *({"i32": each} for each in (-5, "-5", 1.0, 1.5, "x", "", True, 2**31 - 1, 2**31)),
        *({"u64": each} for each in (str(2**64 - 1), "-1", -1, 2**64, "1" * 21)),
        *({"f": each} for each in (0.5, "0.5", "NaN", "-Infinity", "many", 1e39, [])),
        *({"kind": each} for each in ("OFF", -1, 77, "ON", 2**31, None, {})),
        *({"raw": each} for each in ("AA==", "AA", "_-8", 1)),
        *({"dur": each} for each in ("1.5s", "-3s", "1.5", 1, None)),
        *({"ts": each} for each in ("2024-01-31T12:00:00.5Z", "2024-01-31", 0)),
        *({"w": each} for each in ("7", 7, None, "x")),
        *({"packed": each} for each in ([1, "2"], [None], 1, None)),
        *({"im": each} for each in ({"-1": {}}, {"x": {}}, {"1": {"nope": 1}}, [])),
        *({"flag": each} for each in (True, "true", 1)),
        *({key: "1"} for key in ("bufferAddress", "buffer_address", "BufferAddress", "nope")),
        {"child": {"kids": [{"named": {"a": {"from": "x"}}}]}},
        {"child": {"kids": [{"named": {"a": {"nope": "x"}}}]}},
        {"referenceConv": {}, "referenceGemm": {}},
        {"reference_conv": {}, "referenceGemm": {}},
        {"referenceConv": None, "referenceGemm": {}},
    ],
    ids=str,
)
def test_it_refuses_what_google_refuses(value):
    try:
        json_format.ParseDict(value, google(M)())
    except json_format.ParseError:
        assert not validator(M).is_valid(value)
    else:
        validator(M).validate(value)


def test_it_has_descriptions():
    schema = tfmsgs.json_schema(xla.AutotuneResult.FailureResult)
    assert schema["$schema"] == "https://json-schema.org/draft/2020-12/schema"
    assert schema["description"].startswith("Why a configuration failed.")
    assert schema["properties"]["kind"]["description"] == "The class of failure."
    names = schema["$defs"]["xla.AutotuneResult.FailureKind"]["anyOf"][0]
    assert "`REDZONE_MODIFIED`: The guard bytes" in names["description"]


def test_it_knows_groups_and_extensions(extended):
    good = {
        "limit": {"tier": [{"label": "a"}]},
        "[graphs.images.offset]": "-7",
        "[graphs.images.Resize.ext]": {"inner": {"[graphs.images.mark]": [{"on": True}]}},
    }
    options = validator(extended.Options)
    options.validate(good)
    assert not options.is_valid({"[graphs.images.offset]": []})
    assert not options.is_valid({"[graphs.images.nope]": 1})
    items = extended.Set()
    items.extensions[extended.Resize.message_set_extension].width = 1
    assert items.to_dict()
    validator(extended.Set).validate(items.to_dict())


@pytest.mark.parametrize(
    "value",
    [
        {"name": "", "main": {"id": 0}},
        {"name": "", "main": {}},
        {"name": None, "main": {"id": 0}},
        {"name": "", "main": None},
        {"name": "", "main": {"id": 0}, "by_name": {"a": {"note": ""}}},
    ],
    ids=str,
)
def test_it_demands_what_google_demands(value):
    theirs = json_format.ParseDict(value, google(rules.Order)())
    assert validator(rules.Order).is_valid(value) == theirs.IsInitialized()


def test_a_required_field_may_have_either_spelling():
    @tfmsgs.message("spelt.Seat")
    class Seat(tfmsgs.Message):
        row_name: str = tfmsgs.field(betterproto.string_field(1), presence=True, required=True)

    values = {"rowName": "a"}, {"row_name": "a"}, {}
    assert list(map(validator(Seat).is_valid, values)) == [True, True, False]


def test_it_gives_options():
    schema = tfmsgs.json_schema(rules.Login)
    assert (schema["deprecated"], schema["x-options"]) == (True, {"runtime_sample.version": "0"})
    others = schema["properties"]["others"]
    route = {"get": "/a", "more": [{"get": "/b"}]}
    assert (others["deprecated"], others["x-options"]) == (True, {"runtime_sample.route": route})


def test_each_call_gives_a_schema_of_its_own():
    first = tfmsgs.json_schema(M)
    first["properties"]["packed"]["items"]["type"].clear()
    first["$defs"]["google.protobuf.Int64Value"]["type"].clear()
    assert tfmsgs.json_schema(M) == validator(M).schema != first


def test_it_takes_only_a_message_class():
    for wrong in tensorflow.DataType, dict, tensorflow.NodeDef():
        with pytest.raises(TypeError, match="message class"):
            tfmsgs.json_schema(wrong)
