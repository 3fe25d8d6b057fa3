"""pydantic and FastAPI speak ProtoJSON, with Google's as the oracle."""

import json
import random
import re
from datetime import UTC, datetime, timedelta
from typing import Annotated

import jsonschema
import pytest
from fastapi import Body, FastAPI
from fastapi.testclient import TestClient
from google.protobuf import json_format
from pydantic import BaseModel, TypeAdapter, ValidationError

import tfmsgs
from tests.oracle import google_class, schema_pool
from tests.random_messages import random_message
from tests.runtime.samples import rules
from tests.shared import ROOT
from tfmsgs import IgnoreUnknown, NanoDatetime, NanoTimedelta, tensorflow, xla
from tfmsgs.google.protobuf import Duration
from tfmsgs.tensorflow import CondContextDef, GraphDef, NodeDef
from tfmsgs.xla import AutotuneResult

SUCCESS = AutotuneResult.from_text("run_time { nanos: 1500 } conv { algorithm: 3 }")
SUCCESS_JSON = {"runTime": "0.000001500s", "conv": {"algorithm": "3"}}
NEWER_JSON = {**SUCCESS_JSON, "new": [1], "conv": {"algorithm": "3", "newer": {}}}
Kind = AutotuneResult.FailureKind


class Report(BaseModel):
    result: AutotuneResult
    graphs: dict[str, list[GraphDef]] = {}
    other: NodeDef | int | None = None


def test_a_success_stays_a_success_to_the_nanosecond():
    report = Report(result=SUCCESS)
    assert report.result is SUCCESS
    assert json.loads(report.model_dump_json())["result"] == SUCCESS_JSON
    for back in Report.model_validate_json(report.model_dump_json()), Report(**report.model_dump()):
        assert bytes(back.result) == bytes(SUCCESS)


@pytest.mark.parametrize("cls", [GraphDef, xla.AutotuningLog, tensorflow.Event, CondContextDef])
def test_it_reads_and_writes_googles_json(cls):
    adapter, google = TypeAdapter(cls), google_class(tfmsgs.describe(cls).full_name)
    for seed in range(5):
        theirs = random_message(google, random.Random(seed))
        text = json_format.MessageToJson(theirs, descriptor_pool=schema_pool())
        ours = adapter.validate_json(text)
        assert ours == cls.from_json(text)
        back = json_format.Parse(adapter.dump_json(ours), google(), descriptor_pool=schema_pool())
        assert json_format.MessageToDict(back, descriptor_pool=schema_pool()) == json.loads(text)


@pytest.mark.parametrize(
    ("value", "loc", "at_fault", "problem"),
    [
        ({"result": {"conv": {"algorithm": "x"}}}, ("result", "conv", "algorithm"), "x", "integer"),
        ({"result": {"scrachBytes": 1}}, ("result", "scrachBytes"), 1, "mean 'scratchBytes'"),
        ({"result": {"conv": {}, "gemm": {}}}, ("result", "gemm"), {}, "oneof"),
        ({"result": "{}"}, ("result",), "{}", "expected an object"),
        ({"result": NodeDef()}, ("result",), NodeDef(), "NodeDef"),
        (
            {"result": {}, "graphs": {"g": [{"node": [{}, {"attr": {"T": {"type": "{x}"}}}]}]}},
            ("graphs", "g", 0, "node", 1, "attr", "T", "type"),
            "{x}",
            "no member '{x}'",
        ),
    ],
)
def test_an_error_leads_to_the_field(value, loc, at_fault, problem):
    with pytest.raises(ValidationError) as caught:
        Report.model_validate(value)
    [error] = caught.value.errors()
    assert (error["loc"], error["input"]) == (loc, at_fault)
    assert problem in error["msg"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("other", [{"name": "a"}, 7, None])
def test_a_message_may_be_a_member_of_a_union(other):
    assert Report(result={}, other=other).model_dump(mode="json")["other"] == other


def test_it_is_protojson_also_where_no_annotation_names_the_class():
    class Loose(BaseModel):
        result: AutotuneResult = SUCCESS
        rest: dict[str, object] = {}

    assert Loose.model_json_schema()["properties"]["result"]["default"] == SUCCESS_JSON
    loose = Loose(rest={"all": [SUCCESS]})
    expected = {"result": SUCCESS_JSON, "rest": {"all": [SUCCESS_JSON]}}
    assert json.loads(loose.model_dump_json()) == loose.model_dump() == expected


def test_a_well_known_type_has_its_own_form():
    adapter = TypeAdapter(Duration)
    assert adapter.validate_json('"1.5s"') == Duration(seconds=1, nanos=500_000_000)
    assert adapter.dump_json(Duration(seconds=2)) == b'"2s"'


def test_the_base_class_takes_any_message_but_no_json():
    adapter = TypeAdapter(tfmsgs.Message)
    assert adapter.dump_python(adapter.validate_python(SUCCESS)) == SUCCESS_JSON
    with pytest.raises(ValidationError, match="does not tell a message's type"):
        adapter.validate_python({})


@pytest.mark.filterwarnings("error")
def test_unknown_names_are_skipped_only_where_that_is_asked():
    class Upload(BaseModel):
        one: Annotated[AutotuneResult, IgnoreUnknown()] = SUCCESS
        many: Annotated[dict[str, list[AutotuneResult | Report]] | None, IgnoreUnknown()] = None
        strict: AutotuneResult = SUCCESS

    upload = Upload(one=NEWER_JSON, many={"a": [{"failure": {"kind": "NEW"}}]})
    assert (upload.one, upload.many) == (SUCCESS, {"a": [AutotuneResult.from_text("failure {}")]})
    for bad in {"strict": NEWER_JSON}, {"one": {"scratchBytes": "x"}}:
        with pytest.raises(ValidationError):
            Upload(**bad)
    for other in int, Report:
        with pytest.raises(TypeError, match="goes on a message"):
            TypeAdapter(Annotated[other, IgnoreUnknown()])


def test_a_required_field_is_demanded():
    adapter = TypeAdapter(rules.Order)
    assert adapter.json_schema()["required"] == ["name", "main"]
    with pytest.raises(ValidationError, match=r"main\.id"):
        adapter.validate_python({"name": "", "main": {}})


def test_an_enum_goes_by_its_name_and_keeps_a_number_that_has_none():
    adapter = TypeAdapter(dict[Kind, Kind | None])
    value = adapter.validate_json('{"WRONG_RESULT": 1, "0": 77, "DISQUALIFIED": null}')
    assert [type(each) for each in value] == [Kind] * 3
    assert adapter.dump_python(value) == {2: 1, 0: 77, 3: None}
    expected = {"WRONG_RESULT": "REDZONE_MODIFIED", "UNKNOWN": 77, "DISQUALIFIED": None}
    assert json.loads(adapter.dump_json(value)) == expected
    for bad in "WRONG", True, 1.5, 2**31, tensorflow.DataType.DT_FLOAT:
        with pytest.raises(ValidationError):
            TypeAdapter(Kind).validate_python(bad)


@pytest.mark.parametrize(
    ("cls", "name", "text", "plain"),
    [
        (NanoTimedelta, "Duration", "-0.000000900s", timedelta(seconds=1.5)),
        (
            NanoDatetime,
            "Timestamp",
            "1969-12-31T23:59:59.000000001Z",
            datetime(2024, 1, 31, tzinfo=UTC),
        ),
    ],
)
def test_a_time_keeps_its_nanoseconds(cls, name, text, plain):
    adapter = TypeAdapter(cls)
    theirs = json_format.ParseDict(text, google_class(f"google.protobuf.{name}")())
    exact = cls.from_nanoseconds(theirs.ToNanoseconds())
    assert adapter.validate_json(json.dumps(text)) == adapter.validate_python(exact) == exact
    assert (adapter.dump_python(exact), adapter.dump_python(exact, mode="json")) == (exact, text)
    assert (type(adapter.validate_python(plain)), adapter.validate_python(plain)) == (cls, plain)
    jsonschema.validate(text, adapter.json_schema())
    for bad in 1, "soon", datetime(2024, 1, 31):
        with pytest.raises(ValidationError):
            adapter.validate_python(bad)


@pytest.fixture(scope="module")
def client():
    app = FastAPI()

    @app.post("/result")
    def result(body: AutotuneResult) -> AutotuneResult:
        assert bytes(body) == bytes(SUCCESS)
        return body

    @app.post("/contexts", response_model=list[CondContextDef])
    def contexts(body: CondContextDef):
        return list(body.walk())

    @app.post("/options")
    def options(ours: tensorflow.DebugOptions, theirs: xla.DebugOptions) -> None:
        pass

    @app.post("/newer")
    def newer(body: Annotated[AutotuneResult, IgnoreUnknown()]) -> AutotuneResult:
        return body

    @app.post("/newer/embedded")
    def embedded(
        one: Annotated[AutotuneResult, IgnoreUnknown(), Body(embed=True)],
    ) -> AutotuneResult:
        return one

    @app.get("/kinds/{first}")
    def kinds(first: Kind, kind: Kind = Kind.DISQUALIFIED) -> list[Kind]:
        return [first, kind]

    return TestClient(app)


def test_a_route_takes_a_newer_client_s_keys_when_asked(client):
    assert client.post("/result", json=NEWER_JSON).status_code == 422
    assert client.post("/newer", json=NEWER_JSON).json() == SUCCESS_JSON
    assert client.post("/newer/embedded", json={"one": NEWER_JSON}).json() == SUCCESS_JSON


def test_a_route_takes_and_gives_an_enum_s_name(client):
    assert client.get("/kinds/1?kind=WRONG_RESULT").json() == ["REDZONE_MODIFIED", "WRONG_RESULT"]
    refused = client.get("/kinds/WRONG_RESULTS")
    assert (refused.status_code, "did you mean 'WRONG_RESULT'" in refused.text) == (422, True)


@pytest.mark.once
def test_an_enum_has_one_plain_schema_in_openapi(client):
    document = client.get("/openapi.json").json()
    [(name, schema)] = [
        e for e in document["components"]["schemas"].items() if "FailureKind" in e[0]
    ]
    members = google_class("xla.AutotuneResult").FailureKind.keys()
    assert (name, schema["type"], schema["enum"]) == ("FailureKind", "string", members)
    assert schema.keys() == {"title", "description", "type", "enum"}
    assert document["paths"]["/kinds/{first}"]["get"]["parameters"][1]["schema"] == {
        "$ref": "#/components/schemas/FailureKind",
        "default": "DISQUALIFIED",
    }


def test_fastapi_reads_and_writes_protojson(client):
    assert client.post("/result", json=SUCCESS_JSON).json() == SUCCESS_JSON
    nested = {"nestedContexts": [{"condCtxt": {"branch": 1}}]}
    assert client.post("/contexts", json=nested).json() == [nested, {"branch": 1}]


def test_fastapi_answers_bad_input_with_its_place(client):
    response = client.post("/result", json={"failure": {"kind": "NOPE"}})
    assert response.status_code == 422
    assert response.json()["detail"][0]["loc"] == ["body", "failure", "kind"]


@pytest.mark.parametrize("bad", ["NaN", "1e999", "[-1e999]", r'"\ud800"', r'{"\ud800": 1}'])
def test_fastapi_answers_bad_input_that_it_cannot_send_back(client, bad):
    body = f'{{"failure": {{"msg": {bad}}}}}'
    response = client.post("/result", content=body, headers={"content-type": "application/json"})
    assert response.status_code == 422
    assert response.json()["detail"][0]["loc"] == ["body", "failure", "msg"]


@pytest.mark.once
@pytest.mark.parametrize(
    ("path", "good", "bad"),
    [
        ("/result", SUCCESS_JSON, NEWER_JSON),
        ("/newer", NEWER_JSON, {"conv": {"algorithm": True}}),
        (
            "/contexts",
            {"nestedContexts": [{"condCtxt": {"nestedContexts": [{"condCtxt": {"branch": 1}}]}}]},
            {"nestedContexts": [{"condCtxt": {"nestedContexts": [{"condCtxt": {"brunch": 1}}]}}]},
        ),
        (
            "/options",
            {"ours": {"globalStep": "1"}, "theirs": {"xlaDumpTo": "a"}},
            {"theirs": {"globalStep": "1"}, "ours": {"xlaDumpTo": "a"}},
        ),
    ],
)
def test_openapi_has_the_real_schema(client, path, good, bad):
    document = client.get("/openapi.json").json()
    body = document["paths"][path]["post"]["requestBody"]["content"]["application/json"]["schema"]
    validator = jsonschema.Draft202012Validator(body | {"components": document["components"]})
    assert "$ref" in body
    assert (validator.is_valid(good), validator.is_valid(bad)) == (True, False)


def test_the_manual_s_service_runs():
    page = (ROOT / "docs" / "application.md").read_text(encoding="utf-8")
    namespace = {}
    exec(re.search(r"```python\n(from typing.*?)```", page, re.DOTALL)[1], namespace)
    service = TestClient(namespace["app"])
    results = [{"runTime": "1s", "newer": 1}, {"runTime": "0.000001500s"}]
    assert service.post("/fastest", json={"results": results}).json() == results[1]
    assert service.post("/fastest", json={}).status_code == 404
