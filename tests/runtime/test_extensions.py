"""Extensions, groups and message sets, against Google's classes."""

import copy
import importlib
import json
import pickle
import sys
from datetime import timedelta
from types import SimpleNamespace

import pytest
from google.protobuf import json_format, text_format

import tfmsgs
from tests.oracle import compile_protos, google_class, pool_of
from tests.shared import ROOT
from tfmsgs._codegen.generate import generate

PROTOS = ROOT / "tests" / "data" / "extensions"
EVERYTHING = """
    name: "n" Limit { size: 1 Tier { label: "a" } Tier {} } Range { low: 2 }
    [graphs.images.offset]: -7 [graphs.images.from]: "é" [graphs.images.key]: "\\377"
    [graphs.images.scale]: 0.25 [graphs.images.filter]: CUBIC
    [graphs.images.loose]: [1, -1] [graphs.images.tight]: [0.5, 2]
    [graphs.images.stages] { width: 1 } [graphs.images.stages] {}
    [graphs.images.wait] { seconds: 2 } [graphs.images.crop] { left: 3 }
    [graphs.images.mark] { on: true } [graphs.images.mark] {}
    [graphs.modern.title]: "" [graphs.modern.note] { reply { text: "r" } }
    [graphs.images.Resize.ext] { width: 4 inner { [graphs.images.offset]: 0 } }
"""


@pytest.fixture(scope="module")
def s(tmp_path_factory):
    """The schema's classes and extensions."""
    folder = tmp_path_factory.mktemp("generated")
    assert generate(PROTOS, folder / "extended") == []
    sys.path.append(str(folder))
    names = {}
    for package in "graphs", "graphs.images", "graphs.modern":
        module = importlib.import_module(f"extended.{package}")
        names |= {name: getattr(module, name) for name in module.__all__}
    return SimpleNamespace(**names)


@pytest.fixture(scope="module")
def google():
    """A function from a message's name and text to Google's message."""
    pool = pool_of(compile_protos(PROTOS))
    return lambda name, text: text_format.Parse(text, google_class(f"graphs.{name}", pool)())


def filled(s):
    limit = s.Options.Limit(size=1, tier=[s.Options.Limit.Tier(label="a"), s.Options.Limit.Tier()])
    options = s.Options(name="n", limit=limit, range=s.Options.Range(low=2))
    extensions = options.extensions
    extensions[s.Resize.ext].width = 4
    extensions[s.Resize.ext].inner.extensions[s.offset] = 0
    extensions[s.note].reply = s.Note(text="r")
    extensions["graphs.modern.title"] = ""
    extensions[s.mark] += [s.Mark(on=True), s.Mark()]
    extensions[s.crop] = s.Crop(left=3)
    extensions[s.wait] = timedelta(seconds=2)
    extensions[s.stages].extend([s.Resize(width=1), s.Resize()])
    values = {s.tight: (0.5, 2), s.loose: [1, -1], s.filter: "CUBIC", s.scale: 0.25}
    for extension, value in (values | {s.key: b"\xff", s.from_: "é", s.offset: -7}).items():
        extensions[extension] = value
    return options


def test_every_kind_is_written_as_google_reads_it(s, google):
    theirs = google("Options", EVERYTHING)
    assert type(theirs).FromString(bytes(filled(s))) == theirs
    assert s.Options.parse(bytes(filled(s))) == filled(s)


def test_every_kind_is_read_as_google_writes_it(s, google):
    data = google("Options", EVERYTHING).SerializeToString()
    ours, wanted = s.Options.parse(data), filled(s).extensions
    assert [each.number for each in ours.extensions] == [*range(100, 111), 200, 201, 250001]
    assert [ours.extensions[each] for each in wanted] == [wanted[each] for each in wanted]
    assert (ours.limit.tier[0].label, ours.choice_case) == ("a", "range")
    assert ours == s.Options.parse(data), "reading changes nothing"


def test_json_and_text_agree_with_google(s, google):
    theirs = google("Options", EVERYTHING)
    assert json.loads(filled(s).to_json()) == json_format.MessageToDict(theirs)
    assert filled(s).to_text() == text_format.MessageToString(theirs, as_utf8=True)
    assert s.Options.from_json(json_format.MessageToJson(theirs)) == filled(s)
    assert s.Options.from_text(EVERYTHING) == filled(s)


def test_an_unset_extension_reads_its_default_and_stays_absent(s):
    node = s.Node()
    extensions = node.options.extensions
    assert [extensions[key] for key in (s.offset, s.filter, s.loose, s.wait)] == [-3, 1, [], None]
    assert extensions[s.Resize.ext].width == 0
    assert (bytes(node), list(extensions), s.Resize.ext in extensions) == (b"", [], False)


def test_a_change_deep_inside_reaches_the_root_and_can_be_deleted(s, google):
    node = s.Node()
    resize = node.options.extensions[s.Resize.ext]
    resize.width = 5
    theirs = google("Node", "options { [graphs.images.Resize.ext] { width: 5 } }")
    assert bytes(node) == theirs.SerializeToString()
    assert "graphs.images.Resize.ext" in node.options.extensions
    del node.options.extensions[s.Resize.ext]
    assert (len(node.options.extensions), node.options.unknown_fields) == (0, b"")


def test_a_merge_reaches_a_value_that_was_handed_out(s):
    options, other = s.Options(), s.Options()
    loose = options.extensions[s.loose]
    loose.append(1)
    other.extensions[s.loose] = [2]
    options.merge(other)
    assert loose == s.Options.parse(bytes(options)).extensions[s.loose] == [1, 2]


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_a_copy_has_its_own_extensions(s, clone):
    original = filled(s)
    clone(original).extensions[s.Resize.ext].width = 9
    assert clone(original) == original == filled(s)
    assert clone(s.Resize.ext) is s.Resize.ext


def test_what_is_not_known_stays_an_unknown_field(s):
    strangers = bytes.fromhex("c00609 a2060178 c03e01")  # no Filter; no number; no extension
    options = s.Options.parse(strangers)
    assert (list(options.extensions), options.extensions[s.filter]) == ([], s.Filter.NEAREST)
    options.extensions[s.scale] = 0.0
    assert sorted(bytes(options)) == sorted(strangers + bytes.fromhex("bd0600000000"))


def test_a_message_set_wraps_each_extension_in_an_item(s, google):
    theirs = google("Set", "[graphs.images.Resize.message_set_extension] { width: 6 }")
    ours = s.Set()
    ours.extensions[s.Resize.message_set_extension].width = 6
    assert bytes(ours) == theirs.SerializeToString()
    assert s.Set.parse(bytes(ours)).extensions["graphs.images.Resize"].width == 6
    assert ours.to_text() == text_format.MessageToString(theirs)
    assert s.Set.from_text(ours.to_text()) == s.Set.from_json(ours.to_json()) == ours


def test_mistakes_are_named(s):
    extensions = s.Options().extensions
    with pytest.raises(KeyError, match=r"did you mean 'graphs.images.offset'"):
        extensions["graphs.images.ofset"]
    with pytest.raises(KeyError, match=r"extends .*Set, not .*Options"):
        extensions[s.Resize.message_set_extension]
    with pytest.raises(TypeError, match=r"extensions\[graphs.images.offset\].*expected an int"):
        extensions[s.offset] = "1"


@pytest.mark.parametrize(
    ("damaged", "inside"),
    [
        ("c20c01ff", ""),
        ("da060108", ""),
        ("da06061204c20c01ff", ".extensions[graphs.images.stages][0].inner"),
    ],
)
def test_damage_in_a_known_extension_fails_the_parse(s, google, damaged, inside):
    options = bytes.fromhex(damaged)
    data = bytes([0x12, len(options) + 2, 0x0A, len(options)]) + options
    with pytest.raises(Exception, match="Error parsing"):
        type(google("Node", "")).FromString(data)
    with pytest.raises(tfmsgs.DecodeError, match=r"the extension \[graphs") as caught:
        s.Node.parse(data)
    assert (caught.value.path, caught.value.offset) == (f"Node.children[0].options{inside}", 4)


def test_extensions_count_towards_the_depth(s):
    def nested(levels):
        data = b""
        for _ in range(levels):
            outer = s.Options()
            outer.extensions[s.Resize.ext] = s.Resize(inner=s.Options.parse(data))
            data = bytes(outer)
        return data

    assert s.Resize.ext in s.Options.parse(nested(50)).extensions
    with pytest.raises(tfmsgs.DecodeError, match="100"):
        s.Options.parse(nested(51))


def test_extensions_nest_through_placeholders(s, google):
    options = innermost = s.Options()
    for _ in range(40):
        innermost = innermost.extensions[s.Resize.ext].inner
    assert bytes(options) == b""
    innermost.name = "n"
    text = "[graphs.images.Resize.ext] { inner { " * 40 + 'name: "n"' + " } }" * 40
    assert bytes(options) == google("Options", text).SerializeToString()


@pytest.mark.parametrize("write", [bytes, tfmsgs.Message.to_json, tfmsgs.Message.to_text])
def test_a_cycle_through_an_extension_is_an_encode_error(s, write):
    options = s.Options()
    options.extensions[s.Resize.ext].inner = options
    with pytest.raises(tfmsgs.EncodeError, match="100"):
        write(options)


def test_repr_shows_extensions_that_cannot_be_written(s):
    options = s.Options(name="n")
    options.extensions[s.loose].append("x")
    assert repr(options) == "Options(name='n', extensions={'graphs.images.loose': ['x']})"
    options.extensions[s.Resize.ext].inner = options
    assert "Resize(inner=Options(name='n'" in repr(options)
