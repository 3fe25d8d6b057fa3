"""orjson, msgspec and pandas, which read a message as any dataclass."""

import dataclasses
import pickle
import typing
from datetime import timedelta

import msgspec
import orjson
import pytest

import tfmsgs
from tfmsgs.tensorflow import GraphDef, NodeDef
from tfmsgs.xla import AutotuneResult

F = AutotuneResult.FailureResult


class Plain(F):
    pass


@dataclasses.dataclass(init=False, repr=False, eq=False)
class Decorated(F):
    pass


@pytest.mark.parametrize("message", [F(msg="x"), F.parse(b"\x12\x01x"), Decorated(msg="x")])
def test_orjson_gives_the_fields(message):
    written = orjson.loads(orjson.dumps(message))
    assert written == dict.fromkeys(f.name for f in dataclasses.fields(F)) | {
        "kind": 0,
        "msg": "x",
        "buffer_address": 0,
    }


def test_orjson_writes_protojson_when_it_is_told_how():
    options = {"option": orjson.OPT_PASSTHROUGH_DATACLASS, "default": tfmsgs.Message.to_dict}
    value = {"all": [Plain(buffer_address=1), AutotuneResult(run_time=timedelta(seconds=1))]}
    assert orjson.dumps(value, **options) == b'{"all":[{"bufferAddress":"1"},{"runTime":"1s"}]}'


def test_msgspec_reads_and_writes_the_fields():
    assert msgspec.json.decode(b'{"msg":"x"}', type=F) == F(msg="x")
    assert msgspec.json.decode(msgspec.json.encode(F(msg="x")), type=F) == F(msg="x")
    result = msgspec.json.decode(b'{"run_time":"PT2S"}', type=AutotuneResult)
    assert result == AutotuneResult(run_time=timedelta(seconds=2))
    graph = msgspec.json.decode(b'{"node":[{"name":"a"}]}', type=GraphDef)
    assert graph == GraphDef(node=[NodeDef(name="a")])


def test_a_time_field_s_hint_is_what_it_takes():
    assert typing.get_type_hints(AutotuneResult)["run_time"] == timedelta | None


def test_a_dataclass_field_has_its_annotation():
    assert [field.type for field in dataclasses.fields(AutotuneResult.ConvKey)] == ["int", "bool"]


def test_a_subclass_keeps_its_own_attributes():
    message = Plain(msg="x")
    message._note = 1
    assert vars(pickle.loads(pickle.dumps(message))) == {"_note": 1}


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_pickles_name_no_private_module(protocol):
    value = [F(msg="x"), AutotuneResult.FailureKind.WRONG_RESULT]
    stored = pickle.dumps(value, protocol)
    assert pickle.loads(stored) == value
    assert b"tfmsgs._" not in stored
    assert b"xla._" not in stored
