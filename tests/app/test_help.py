"""`help`, `inspect` and `dir`."""

import dataclasses
import inspect
import pydoc
import subprocess
import sys
from unittest import mock

import pytest

import tfmsgs
from tests.runtime.samples import Holder, M
from tests.shared import ROOT
from tfmsgs.tensorflow import DataType, GraphDef, NodeDef
from tfmsgs.xla import AutotuneResult

F = AutotuneResult.FailureResult


def help_of(subject):
    return pydoc.render_doc(subject, renderer=pydoc.plaintext)


@pytest.mark.parametrize("subject", [F, F(msg="x")])
def test_help_lists_the_fields_with_their_types_and_descriptions(subject):
    lines = [line.strip(" |") for line in help_of(subject).splitlines()]
    at = lines.index("msg")
    assert lines[at + 1 : at + 3] == ["str", "The details, for people."]
    assert {"key", "key_case", "reference_gemm"} <= set(lines)


def test_help_of_one_field():
    assert "The class of failure." in help_of(F.kind)
    assert AutotuneResult.run_time.__doc__.startswith("timedelta | None\n")


@pytest.mark.parametrize("subject", [tfmsgs.Message, tfmsgs.Enum, DataType, GraphDef, M, Holder])
def test_nothing_trips_help_or_inspect(subject):
    assert f"class {subject.__name__}(" in help_of(subject)
    assert "__init__" in dict(inspect.getmembers(subject))


def test_a_message_can_be_mocked():
    assert mock.create_autospec(NodeDef, instance=True).to_text is not None


@pytest.mark.parametrize("cls", [F, M, Holder, GraphDef])
def test_the_signature_has_each_field_with_a_default_that_changes_nothing(cls):
    parameters = inspect.signature(cls).parameters
    fields = [field.name for field in dataclasses.fields(cls)]
    assert list(parameters) == [*fields, *tfmsgs.describe(cls).oneofs]
    assert {each.kind for each in parameters.values()} == {inspect.Parameter.KEYWORD_ONLY}
    assert bytes(cls(**{name: each.default for name, each in parameters.items()})) == b""


def test_the_signature_reads_like_the_class(extended):
    assert str(inspect.signature(AutotuneResult.ConvKey)) == (
        "(*, algorithm: int = 0, tensor_ops_enabled: bool = False)"
    )
    assert list(inspect.signature(extended.Resize).parameters) == ["width", "inner"]


def test_a_subclass_shows_its_own_constructor_if_it_has_one():
    class Inherits(F):
        pass

    class Own(F):
        def __init__(self, text):
            super().__init__(msg=text)

    assert inspect.signature(Inherits) == inspect.signature(F)
    assert str(inspect.signature(Own)) == "(text)"


@pytest.mark.once
def test_importing_a_class_loads_nothing_that_is_only_for_applications():
    program = "import sys, tfmsgs; bytes(tfmsgs.xla.AutotuneResult()); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, text=True).split()
    assert "tfmsgs.xla._autotuning" in loaded
    unwanted = ("pydantic", "orjson", "msgspec", "numpy", "interop", "_runtime.diff", "formats")
    assert [name for name in loaded if any(word in name for word in unwanted)] == []
