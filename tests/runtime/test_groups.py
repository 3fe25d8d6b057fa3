"""Groups: messages that lie between two tags. test_differential.py holds them against upb too."""

import pytest

import tfmsgs
from tests.runtime.samples import Grouped, google
from tests.runtime.test_differential import check_against_upb
from tests.runtime.wire import delimited


def test_a_group_is_written_between_its_tags():
    message = Grouped(many=[Grouped.Many(), Grouped.Many(text="a")], chosen=Grouped.Chosen())
    message.one = Grouped.One(inner=[Grouped.One.Inner(numbers=[1])])
    assert bytes(message) == bytes.fromhex("0b 1b0a01011c 0c 1314 1312016114 1b1c")
    assert google(Grouped).FromString(bytes(message)).many[1].text == "a"


@pytest.mark.parametrize(
    ("data", "written"),
    [
        ("0b08010c 0b1b1c0c", "0b08011b1c0c"),  # two parts merge
        ("1b08011c 2001 1b1c", "1b1c"),  # a rival between them does not
        ("0a020801 1314", "1314 0a020801"),  # with a size, it is an unknown field
        ("1200", "1200"),
        ("0b 0b0c 0801 0c", "0b 0801 0b0c 0c"),  # an unknown group of the same number
    ],
)
def test_odd_groups_read_as_in_upb(data, written):
    assert bytes(Grouped.parse(bytes.fromhex(data))) == bytes.fromhex(written)
    assert check_against_upb(Grouped, bytes.fromhex(data))


@pytest.mark.parametrize(
    ("data", "path", "offset", "words"),
    [
        ("0b0801", "Grouped.one", 0, "not opened and closed"),
        ("0b14", "Grouped.one", 1, "not opened and closed"),
        ("1314 13 1205", "Grouped.many[1].text", 3, "runs past the end"),
        ("0b 1b1c 1b0a0180", "Grouped.one.inner[1].numbers", 4, "packed"),
        ("0b 12010c 0c", "Grouped.one.child", 3, "not opened and closed"),
        ("0b0c 3b 0a05", "Grouped", 3, "runs past the end"),
    ],
)
def test_damage_in_a_group_is_named(data, path, offset, words):
    with pytest.raises(tfmsgs.DecodeError, match=words) as caught:
        Grouped.parse(bytes.fromhex(data))
    assert (caught.value.path, caught.value.offset) == (path, offset)


def test_a_group_counts_as_a_level():
    message = Grouped()
    for _ in range(50):
        message = Grouped(one=Grouped.One(child=message))
    data = bytes(message)
    assert check_against_upb(Grouped, data)
    with pytest.raises(tfmsgs.EncodeError, match="100 levels"):
        bytes(Grouped.One(child=message))
    with pytest.raises(tfmsgs.DecodeError, match="100 levels"):
        Grouped.One.parse(delimited(2, data))
