"""orjson, msgspec, pandas, Polars and `vars`, which read a message as any dataclass."""

import copy
import dataclasses
import json
import pickle
import random
import typing
from datetime import timedelta
from unittest import mock

import fastapi
import msgspec
import orjson
import pandas
import polars
import pytest
from fastapi.testclient import TestClient

import tfmsgs
from tests.random_messages import random_message
from tests.runtime.samples import ConvKey, Grouped, Holder, M, Old, google
from tfmsgs.tensorflow import GraphDef, NodeDef
from tfmsgs.xla import AutotuneResult, HloInstructionProto

F = AutotuneResult.FailureResult


class Plain(F):
    pass


@dataclasses.dataclass(init=False, repr=False, eq=False)
class Decorated(F):
    pass


@pytest.mark.parametrize(
    "message", [F(msg="x"), F.parse(b"\x12\x01x"), Plain(msg="x"), Decorated(msg="x")]
)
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
    assert pickle.loads(pickle.dumps(message))._note == 1


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_pickles_name_no_private_module(protocol):
    value = [F(msg="x"), AutotuneResult.FailureKind.WRONG_RESULT]
    stored = pickle.dumps(value, protocol)
    assert pickle.loads(stored) == value
    assert b"tfmsgs._" not in stored
    assert b"xla._" not in stored


def by_fastapi(message):
    app = fastapi.FastAPI()
    app.get("/")(lambda: message)
    return TestClient(app).get("/").json()


VIEWS = {
    "asdict": dataclasses.asdict,
    "orjson": lambda m: orjson.loads(orjson.dumps(m)),
    "msgspec": msgspec.to_builtins,
    "msgspec's JSON": lambda m: json.loads(msgspec.json.encode(m)),
    "pandas": lambda m: pandas.DataFrame([m]).iloc[0].to_dict(),
    "Polars": lambda m: polars.DataFrame([m]).row(0, named=True),
    "FastAPI": by_fastapi,
    "vars": lambda m: json.loads(json.dumps(m, default=vars)),
}


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_no_library_shows_an_absent_sub_message(view):
    shown = view(holder := Holder(clear=True))
    assert (shown, holder.conv.algorithm) == ({"numbers": [], "clear": True, "parse": ""}, 0)
    assert view(holder) == shown
    holder.conv.algorithm = 0
    assert view(holder)["conv"] == {"algorithm": 0, "tensor_ops_enabled": False}


@pytest.mark.parametrize("first", [0, 1])
def test_a_frame_has_a_sub_message_that_only_some_rows_have(first):
    rows = [Holder(numbers=[1], parse="a"), Holder(conv=ConvKey(algorithm=7), parse="b")]
    rows = rows[first:] + rows[:first]
    key = {"algorithm": 7, "tensor_ops_enabled": False}
    assert dict(polars.DataFrame(rows)["parse", "conv"].rows()) == {"a": None, "b": key}
    assert pandas.DataFrame(rows).set_index("parse")["conv"].dropna().to_dict() == {"b": key}


def test_polars_takes_a_failure_that_follows_a_success():
    results = [AutotuneResult(run_time=timedelta(seconds=1)), AutotuneResult(failure=F(msg="x"))]
    frame = polars.DataFrame(results)
    assert frame.columns == [field.name for field in dataclasses.fields(AutotuneResult)]
    assert frame["failure"].struct.field("msg").to_list() == [None, "x"]
    assert frame["run_time"].to_list() == [timedelta(seconds=1), None]


def test_orjson_survives_more_patterns_of_presence_than_are_cached():
    names = [f.attribute for f in tfmsgs.describe(HloInstructionProto)._with_placeholders][:11]
    for bits in range(2**11):
        instruction = HloInstructionProto()
        for name in (name for at, name in enumerate(names) if bits >> at & 1):
            getattr(instruction, name).parse(b"")
        shown = orjson.loads(orjson.dumps(instruction, default=repr))
        assert sum((name in shown) << at for at, name in enumerate(names)) == bits


@pytest.mark.parametrize("cls", [M, Old, Grouped])
def test_dataclasses_replace_keeps_presence_and_unknown_fields(cls):
    rng = random.Random(0)
    for _ in range(20):
        data = random_message(google(cls), rng, depth=1).SerializeToString() + b"\xf8\x3f\x01"
        assert bytes(dataclasses.replace(cls.parse(data))) == data


def test_dataclasses_replace_can_set_a_field_to_its_default():
    assert bytes(dataclasses.replace(Old(), text="none")) == b"\x12\x04none"


def test_vars_never_passes_a_part_off_as_the_whole():
    with pytest.raises(TypeError):
        json.dumps(AutotuneResult.from_text("run_time { nanos: 900 }"), default=vars)


def test_a_change_of_vars_goes_to_the_message():
    key = ConvKey(algorithm=1)
    vars(key).update(tensor_ops_enabled=True)
    assert (vars(key).pop("algorithm"), bytes(key)) == (1, b"\x10\x01")
    with mock.patch.object(key, "algorithm", 5):
        assert key.algorithm == 5
    assert copy.deepcopy(vars(key)) == {"algorithm": 0, "tensor_ops_enabled": True}
