"""Extensions and groups in JSON, text and dicts: options, merging and mistakes."""

import importlib
import json
import os
import random

import pytest
from betterproto import Casing

import tfmsgs
from tests.runtime.formats.transcoders import check_same, python_only
from tests.runtime.test_extensions import EVERYTHING
from tests.runtime.wire import delimited
from tests.shared import ROOT
from tfmsgs import DecodeError
from tfmsgs._codegen.generate import generate
from tfmsgs._runtime.binary import extension_records
from tfmsgs._runtime.formats import transcoding
from tfmsgs._runtime.formats.json import lines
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


ROUNDS = int(os.environ.get("TFMSGS_ROUNDS", 1))
in_c = pytest.mark.skipif(tfmsgs.CODEC != "c", reason="compares the C with Python")


def has_no_group(key):
    return not any(name in key for name in ("limit", "range", "crop", "mark", "note"))


@in_c
def test_the_c_writes_extensions_and_groups_and_reads_extensions(Options):
    options = Options.from_text(EVERYTHING)
    with python_only():
        text, as_json = options.to_text(), options.to_json(None, True, str.upper)
        as_dict, as_pydict = options.to_dict(), options.to_pydict()
        part = {key: value for key, value in as_dict.items() if has_no_group(key)}
        expected = bytes(Options.from_dict(part))
    assert transcoding.to_text(options) == text
    assert transcoding.to_json(options, None, True, str.upper) == as_json
    assert repr(transcoding.to_pydict(options, False, Casing.CAMEL)) == repr(as_pydict)
    assert bytes(transcoding.read_dict(Options, part, True)) == expected
    assert bytes(transcoding.read(Options, json.dumps(part), True)) == expected
    in_python = {key: as_pydict[key] for key in part}
    assert bytes(transcoding.read_dict(Options, in_python, False)) == expected


@in_c
def test_the_c_writes_extensions_in_any_order_and_state_as_python_does(Options):
    rng, whole = random.Random(0), bytes(Options.from_text(EVERYTHING))
    records = [record for *_, record in extension_records.by_number(whole, False)]
    for _ in range(150 * ROUNDS):
        data = b"".join(rng.choices(records, k=rng.randint(1, 3)))
        if rng.random() < 0.3:
            data = delimited(250001, delimited(2, data))
        if rng.random() < 0.4:
            at = rng.randrange(len(data))
            data = data[:at] + bytes([data[at] ^ 1 << rng.randrange(8)]) + data[at + 1 :]
        defaults = rng.random() < 0.3
        check_same(lambda data=data: Options.parse(data).to_text())
        for method in Options.to_json, Options.to_pydict:
            check_same(lambda: method(Options.parse(data), include_default_values=defaults))  # noqa: B023
        line, taken = lines.to_lines(Options, [data])
        if taken:
            with python_only():
                assert line.decode() == Options.parse(data).to_json() + "\n"


@in_c
def test_the_c_reads_extensions_in_any_order_as_python_does(Options):
    rng, options = random.Random(0), Options.from_text(EVERYTHING)

    def some(members, depth=2):
        pairs = rng.sample(list(members.items()), rng.randint(1, 3))
        value = {key: rng.choice([item] * 9 + [None, [], {}, 0.1]) for key, item in pairs}
        if depth and rng.random() < 0.4:
            value["[graphs.images.Resize.ext]"] = {"inner": some(members, depth - 1), "width": 1}
        return value

    for _ in range(100 * ROUNDS):
        as_dict, as_pydict = some(options.to_dict()), some(options.to_pydict())
        check_same(lambda value=as_dict: Options.from_dict(value))
        check_same(lambda value=as_dict: Options.from_json(json.dumps(value)))
        check_same(lambda value=as_pydict: Options.from_pydict(value))
        for record in lines.from_lines(Options, [json.dumps(as_dict).encode()])[0]:
            with python_only():
                assert record == bytes(Options.from_dict(as_dict))
