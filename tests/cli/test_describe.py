import pytest

import tfmsgs
from tests.oracle import schema_pool
from tests.shared import ROOT

pytestmark = pytest.mark.once


def test_a_message_is_listed_with_its_import_line(run):
    result = run("describe", "FailureResult")
    assert result.rows[0] == ["xla.AutotuneResult.FailureResult"]
    assert "from tfmsgs.xla import AutotuneResult  # AutotuneResult.FailureResult" in result.out
    assert [
        "12",
        "reference_gemm",
        "xla.AutotuneResult.GemmKey,",
        "in",
        "oneof",
        "key",
    ] in result.rows
    assert "The class of failure." in result.out
    assert result.rows[-1] == ["explain"]


def test_types_are_written_as_in_a_proto_file(run):
    types = {f["name"]: f["type"] for f in run("describe", "NodeDef", "--json").json["fields"]}
    assert types["input"] == "repeated string"
    assert types["attr"] == "map<string, tensorflow.AttrValue>"


def test_an_enum_is_listed_with_its_members(run):
    members = run("describe", "DataType", "--json").json["members"]
    expected = schema_pool().FindEnumTypeByName("tensorflow.DataType").values
    assert {m["name"]: m["number"] for m in members} == {v.name: v.number for v in expected}
    assert ["1", "DT_FLOAT"] in [row[:2] for row in run("describe", "DataType").rows]


@pytest.mark.parametrize(
    ("name", "full_name"),
    [
        ("GraphDef", "tensorflow.GraphDef"),
        ("graphdef", "tensorflow.GraphDef"),
        ("tensorboard.TensorProto", "tensorboard.TensorProto"),
        ("tensorflow.AutotuneResult", "xla.AutotuneResult"),
        ("tfmsgs.tensorflow.serving.ModelSpec", "tensorflow.serving.ModelSpec"),
        ("type.googleapis.com/google.protobuf.Empty", "google.protobuf.Empty"),
    ],
)
def test_a_name_may_be_short_or_old_and_its_import_line_works(run, name, full_name):
    facts, namespace = run("describe", name, "--json").json, {}
    exec(facts["import"], namespace)
    assert namespace[facts["class"]] is tfmsgs.find(full_name)
    assert facts["name"] == full_name
    assert run("describe", name).rows[0] == [full_name]


def test_a_near_miss_gets_suggestions(run):
    assert "did you mean tensorflow.GraphDef" in run("describe", "GrafDef").error
    assert run("describe", "qqqqq").error == "no message or enum is named 'qqqqq'"
    error = run("describe", "DebugOptions").error
    assert error.endswith("tensorflow.DebugOptions or xla.DebugOptions; give the full name")


def test_a_user_s_type_is_listed_with_its_extensions(run):
    arguments = "describe", "graphs.Options", "--proto", ROOT / "tests" / "data" / "extensions"
    assert ["100", "[graphs.images.offset]", "optional", "sint64"] in run(*arguments).rows
    assert [field["name"] for field in run(*arguments, "--json").json["fields"]][:2] == [
        "name",
        "limit",
    ]
    assert run(*arguments, "--json").json["import"] == "from YOUR_PACKAGE.graphs import Options"


def test_required_fields_and_options_are_listed(run):
    proto = "--proto", ROOT / "tests" / "data" / "runtime" / "rules.proto"
    fields = run("describe", "Part", *proto, "--json").json["fields"]
    assert [(f["type"], f["required"]) for f in fields] == [
        ("required int32", True),
        ("optional string", False),
    ]
    login = run("describe", "Login", *proto)
    assert '[runtime_sample.route = {"get": "/a", "more": [{"get": "/b"}]}]' in login.out
    assert '[runtime_sample.version = "0"]' in login.out
    members = run("describe", "Care", *proto, "--json").json["members"]
    assert members[1]["options"] == {"debug_redact": True, "runtime_sample.colour": "red"}


@pytest.mark.parametrize("name", ["PredictionService", "tensorflow.grpc.WorkerService"])
def test_a_service_is_listed_with_its_methods(run, name):
    facts, namespace = run("describe", name, "--json").json, {}
    expected = schema_pool().FindServiceByName(facts["name"]).methods
    assert [(c["name"], c["response"].split()[-1]) for c in facts["calls"]] == [
        (method.name, method.output_type.full_name) for method in expected
    ]
    exec(facts["import"], namespace)
    assert tfmsgs.describe(namespace[facts["class"]]).full_name.endswith(name)


def test_a_user_s_service_is_found_too(run):
    result = run("describe", "Shop", "--proto", ROOT / "tests" / "data" / "codegen" / "shop.proto")
    assert (result.rows[0], "Looks one article up." in result.out) == (["shop.Shop"], True)
