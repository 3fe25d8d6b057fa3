import pickle

import pytest

from tfmsgs import DecodeError, EncodeError
from tfmsgs._runtime.errors import located
from tfmsgs.tensorflow import GraphDef, NodeDef

PARTS = ("source", "line", "column", "offset", "path", "problem", "advice")


def parts(error):
    return {name: getattr(error, name) for name in PARTS if getattr(error, name) is not None}


@pytest.mark.parametrize("kind", [DecodeError, EncodeError])
def test_an_error_is_worded_from_its_parts_and_pickles_with_them(kind):
    error = kind("is wrong", source="a.txt", line=3, column=1, path="M.x", advice="mend it")
    copy = pickle.loads(pickle.dumps(error))
    assert str(error) == str(copy) == "a.txt:3:1: M.x: is wrong; mend it"
    assert error.args == copy.args == (str(error),)
    assert parts(copy) == parts(error)


def test_a_plain_error_has_only_a_problem():
    assert parts(DecodeError("is wrong")) == {"problem": "is wrong"}
    assert (parts(DecodeError()), str(DecodeError())) == ({}, "")


def test_the_innermost_source_counts_and_paths_add_up():
    with pytest.raises(DecodeError) as caught, located("b"), located("a", "variable 'w'"):
        raise DecodeError("is wrong", path="M.x")
    assert str(caught.value) == "a: variable 'w': M.x: is wrong"


@pytest.mark.parametrize(
    "fail",
    [
        lambda: GraphDef.from_json('{"node": [{"nam": 1}]}'),
        lambda: GraphDef.from_dict({"node": [{"name": 1}]}),
        lambda: GraphDef.from_text("node { nam: 1 }"),
        lambda: GraphDef.parse(b"\n\x02\n\x05"),
        lambda: GraphDef(node=[NodeDef(input=[1])]).to_json(),
    ],
)
def test_all_that_led_to_an_error_pickles_as_tblib_needs(fail):
    with pytest.raises((DecodeError, EncodeError)) as caught:
        fail()
    error = caught.value
    while error:
        assert isinstance(pickle.loads(pickle.dumps(error)), Exception)
        error = error.__context__
