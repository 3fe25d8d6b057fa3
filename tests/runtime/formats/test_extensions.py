"""Extensions and groups in JSON, text and dicts: options, merging and mistakes."""

import importlib

import pytest
from betterproto import Casing

from tests.shared import ROOT
from tfmsgs import DecodeError
from tfmsgs._codegen.generate import generate
from tfmsgs._runtime.formats.reading import unknown_name


@pytest.fixture(scope="module")
def Options(tmp_path_factory):
    folder = tmp_path_factory.mktemp("generated")
    generate(ROOT / "tests" / "data" / "extensions", folder / "formats_extended")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        return importlib.import_module("formats_extended.graphs").Options


def test_a_group_is_read_by_either_name_and_written_by_its_types(Options):
    options = Options.from_text("limit { Tier {} tier {} }")
    assert bytes(options) == b"\x13" + b"\x13\x14" * 2 + b"\x14"
    assert options.to_text() == "Limit {\n  Tier {\n  }\n  Tier {\n  }\n}\n"
    assert Options.from_json('{"limit": {}}').to_dict(include_default_values=True) == {
        "limit": {"tier": []}
    }


def test_no_casing_changes_the_name_of_an_extension(Options):
    options = Options.from_text("[graphs.images.offset]: 1 name: 'n'")
    assert options.to_dict(str.upper) == {"NAME": "n", "[graphs.images.offset]": "1"}
    assert options.to_pydict(Casing.SNAKE) == {"name": "n", "[graphs.images.offset]": 1}
    assert Options.from_pydict(options.to_pydict()) == options


def test_extensions_merge_as_fields_do(Options):
    options = Options.from_text("[graphs.images.loose]: 1 [graphs.images.offset]: 1")
    options.from_text("[graphs.images.loose]: 2").from_json('{"[graphs.images.offset]": null}')
    assert options.to_dict() == {"[graphs.images.loose]": [1, 2]}
    crop = options.extensions["graphs.images.crop"]
    crop.left = 1
    options.from_text("[graphs.images.crop] { left: 3 }")
    assert crop.left == 3
    assert options.extensions["graphs.images.crop"] is crop


@pytest.mark.parametrize("text", ["[graphs.images.ofset]: 1", '{"[graphs.images.ofset]": 1}'])
def test_an_unknown_extension_is_an_error_unless_it_is_to_be_skipped(Options, text):
    read = Options.from_json if text.startswith("{") else Options.from_text
    with pytest.raises(DecodeError) as caught:
        read(text)
    assert caught.value.problem == "Options has no known extension 'graphs.images.ofset'"
    assert caught.value.advice == "did you mean 'graphs.images.offset'?"
    assert unknown_name(caught.value) == "field"
    with pytest.warns(UserWarning, match="skipped the field"):
        assert bytes(read(text, ignore_unknown=True)) == b""


def test_a_mistake_inside_an_extension_has_its_path(Options):
    with pytest.raises(DecodeError) as caught:
        Options.from_text("[graphs.images.stages] {}\n[graphs.images.stages] { width: x }")
    assert caught.value.path == "Options.extensions['graphs.images.stages'][1].width"
    assert (caught.value.line, caught.value.column) == (2, 33)


def test_a_singular_extension_is_given_only_once(Options):
    with pytest.raises(DecodeError, match=r"^1:27: .* '\[graphs.images.offset\]' is given twice"):
        Options.from_text("[graphs.images.offset]: 1 [graphs.images.offset]: 2")


def test_extensions_count_towards_the_limit_of_depth(Options):
    def nested(pairs):
        return "[graphs.images.Resize.ext] { inner {" * pairs + "} }" * pairs

    assert Options.from_text(nested(50)).to_text().count("inner {") == 50
    with pytest.raises(DecodeError, match="more than 100 levels"):
        Options.from_text(nested(51))
