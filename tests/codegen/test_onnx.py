"""The .proto files of the onnx wheel, against the classes that Google's compiler made of them."""

import importlib
import json
import random
from pathlib import Path

import pytest
from google.protobuf import json_format

from tests.random_messages import random_message
from tfmsgs._codegen.generate import GenerateError, generate

onnx = pytest.importorskip("onnx")
TREE = Path(onnx.__file__).parent
VARIANTS = ["*.in.proto", "onnx.proto", "onnx-operators.proto"]


@pytest.mark.once
def test_each_error_names_the_next_step(tmp_path):
    with pytest.raises(GenerateError, match=r"(?s)\.in\.proto:\d+:.*give --exclude"):
        generate(TREE, tmp_path / "out")
    with pytest.raises(GenerateError, match=f"give -I {TREE.parent}$"):
        generate(TREE, tmp_path / "out", exclude=VARIANTS)
    assert list(tmp_path.iterdir()) == []


def test_messages_read_and_write_as_onnx_s_own(tmp_path, monkeypatch):
    assert generate(TREE, tmp_path / "onnx_types", include=[TREE.parent], exclude=VARIANTS) == []
    monkeypatch.syspath_prepend(tmp_path)
    package, rng = importlib.import_module("onnx_types.onnx"), random.Random(0)
    for name in ["ModelProto", "TensorProto", "OperatorSetProto", "SequenceProto"] * 5:
        theirs, cls = random_message(getattr(onnx, name), rng), getattr(package, name)
        ours = cls.parse(theirs.SerializeToString())
        assert bytes(ours) == theirs.SerializeToString()
        assert json.loads(ours.to_json()).keys() == json_format.MessageToDict(theirs).keys()
        assert cls.from_json(ours.to_json()) == cls.from_text(str(theirs)) == ours
