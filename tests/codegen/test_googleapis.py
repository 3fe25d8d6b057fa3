"""Options of googleapis, on a schema whose imports are the installed `_pb2` modules."""

import importlib
from pathlib import Path

import pytest
from google.protobuf import json_format

import tfmsgs
from tests.codegen.test_generate import write
from tfmsgs._codegen.generate import generate

pytestmark = pytest.mark.once
operations = pytest.importorskip("google.longrunning.operations_proto_pb2")

BOOK = """import "google/api/field_behavior.proto";
message Book {
  string title = 1 [(google.api.field_behavior) = REQUIRED];
  string id = 2 [(google.api.field_behavior) = OUTPUT_ONLY];
}
service Books { rpc Get(Book) returns (Book) { option idempotency_level = NO_SIDE_EFFECTS; } }
"""


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    folder = tmp_path_factory.mktemp("googleapis")
    generate([write(folder, "book.proto", BOOK), Path(operations.__file__)], folder / "apis")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        importlib.import_module("apis")
    return lambda name="": importlib.import_module(f"apis.{name}".rstrip("."))


def as_google_gives_them(descriptor):
    options = json_format.MessageToDict(descriptor.GetOptions())
    return {name.strip("[]"): value for name, value in options.items()}


def test_a_service_and_its_methods_have_google_s_options(api):
    theirs = operations.DESCRIPTOR.services_by_name["Operations"]
    ours = tfmsgs.describe(api("google.longrunning").OperationsStub)
    assert ours.options.to_dict() == as_google_gives_them(theirs) != {}
    assert {name: method.options.to_dict() for name, method in ours.methods.items()} == {
        method.name: as_google_gives_them(method) for method in theirs.methods
    }
    rule = ours.methods["GetOperation"].options["google.api.http"]
    assert rule == api("google.api").HttpRule(get="/v1/{name=operations/**}")
    standard = tfmsgs.describe(api().BooksBase).methods["Get"].options
    assert standard.to_dict() == {"idempotency_level": "NO_SIDE_EFFECTS"}


def test_a_field_s_behavior_is_described_and_in_the_json_schema(api):
    behavior = tfmsgs.describe(api().Book).by_name["title"].options["google.api.field_behavior"]
    assert behavior == [api("google.api").FieldBehavior.REQUIRED]
    properties = tfmsgs.json_schema(api().Book)["properties"]
    assert properties["title"]["x-options"] == {"google.api.field_behavior": ["REQUIRED"]}
    assert ("readOnly" in properties["title"], properties["id"]["readOnly"]) == (False, True)
