"""Writing, comparing and copying after reads and edits, with the encoding as the oracle."""

import collections
import copy
import math
import random
import sys

import numpy as np
import pytest

import tfmsgs
from tests.random_messages import random_message
from tests.runtime.samples import Color, ConvKey, Holder, M, Old, google
from tests.runtime.test_differential import ROUNDS, TYPES, edit_somewhere, stable
from tests.runtime.wire import delimited, read_everything
from tfmsgs._runtime.binary import codec


def by_encoding(a, b):
    return codec.encode(a, True, True) == codec.encode(b, True, True)


def sample(padding):
    kids = [M(i32=1, packed=[1, 2]), M(), M(i32=1, packed=[1, 2]), M(raw=bytes(padding))]
    maps = {"ss": {"a": "x", "b": "y"}, "named": {"a": M(i32=1), "b": M()}, "im": {1: ConvKey()}}
    return M(kids=kids, **maps, fs=[0.5, 0.0], unpacked=[1, 2], conv=ConvKey(algorithm=1))


def swap(items, i, j):
    items[i], items[j] = items[j], items[i]


EDITS = {
    "append": lambda m: m.kids.append(M()),
    "append to an absent list": lambda m: m.packed.append(0),
    "drop the last": lambda m: m.kids.pop(),
    "drop the first": lambda m: m.kids.pop(0),
    "empty a list": lambda m: m.kids.clear(),
    "swap": lambda m: swap(m.kids, 0, 1),
    "swap equals": lambda m: swap(m.kids, 0, 2),
    "repeat an item": lambda m: m.kids.__setitem__(2, m.kids[0]),
    "assign in an item": lambda m: setattr(m.kids[1], "i32", 5),
    "merge into an empty item": lambda m: m.kids[1].parse(b"\x18\x05"),
    "clear an item": lambda m: m.kids[0].clear(),
    "change a number": lambda m: m.kids[2].packed.__setitem__(1, 3),
    "shorten a packed list": lambda m: m.kids[2].packed.pop(),
    "lengthen a packed list": lambda m: m.kids[2].packed.append(3),
    "empty a packed list": lambda m: m.fs.clear(),
    "negate a zero": lambda m: m.fs.__setitem__(1, -0.0),
    "shorten an unpacked list": lambda m: m.unpacked.pop(),
    "change a value": lambda m: m.ss.__setitem__("b", "z"),
    "rename a key": lambda m: m.ss.__setitem__("c", m.ss.pop("b")),
    "reorder a map": lambda m: m.named.__setitem__("a", m.named.pop("a")),
    "drop an entry": lambda m: m.named.pop("b"),
    "change a map's message": lambda m: setattr(m.im[1], "algorithm", 1),
    "fill a placeholder": lambda m: m.holder.numbers.append(1),
    "fill a placeholder's placeholder": lambda m: setattr(m.holder.conv, "algorithm", 0),
    "parse nothing into a placeholder": lambda m: m.holder.conv.parse(b""),
    "parse into a placeholder": lambda m: m.kids[1].conv.parse(b"\x08\x01"),
    "construct a placeholder": lambda m: m.holder.__init__(),
    "add an unknown field": lambda m: m.conv.parse(b"\xf8\x07\x01"),
}


@pytest.mark.parametrize("padding", [1, 5000])
@pytest.mark.parametrize("read", [read_everything, lambda m: m])
@pytest.mark.parametrize("edit", EDITS.values(), ids=EDITS)
def test_no_edit_of_a_parsed_message_goes_unseen(edit, read, padding):
    """A message that was built has no input to fall back on, so it gives the right bytes."""
    data = bytes(built := sample(padding))
    edit(built)

    def edited():
        message = read(M.parse(data))
        assert bytes(message) == data
        edit(message)
        return message

    assert bytes(edited()) == bytes(copy.deepcopy(edited())) == bytes(built)
    assert edited() == built == edited()
    same = by_encoding(built, M.parse(data))
    assert (edited() == M.parse(data), M.parse(data) == edited()) == (same, same)
    assert (edited() != read_everything(M.parse(data))) != same


def test_an_unknown_group_is_not_taken_for_a_list_s_items():
    data = b"\x7b\xb2\x01\x00\x7c"  # the group 15 holds what looks like an item of `kids`
    message = M.parse(data)
    message.kids.append(M.parse(b""))
    assert bytes(message) == b"\xb2\x01\x00" + data


def forms(cls, theirs, rng):
    """Yield one value as messages that hold it in different ways."""
    for data in (stable(theirs), theirs.SerializeToString()):
        yield cls.parse(data)
        yield read_everything(cls.parse(data))
    partly = cls.parse(stable(theirs))
    for field, value in partly.list_fields():
        if rng.random() < 0.5:
            setattr(partly, field.attribute, value)
    yield partly


@pytest.mark.parametrize("cls", TYPES)
def test_equality_is_that_of_the_encodings(cls):
    rng, verdicts = random.Random(cls.__name__), []
    for _ in range(12 * ROUNDS):
        first = random_message(google(cls), rng, depth=2)
        second = copy.deepcopy(first)
        edit_somewhere(cls.parse(stable(second)), second, rng)
        expected = by_encoding(cls.parse(stable(first)), cls.parse(stable(second)))
        for a, b in zip(
            forms(cls, first, rng), rng.sample([*forms(cls, second, rng)], 5), strict=True
        ):
            assert (a == b, b == a, copy.deepcopy(a) == b) == (expected,) * 3
        verdicts.append(expected)
    assert set(verdicts) == {True, False}


QUIET_NAN, OTHER_NAN = "0000c07f", "0100807f"


@pytest.mark.parametrize(
    ("a", "b", "equal"),
    [
        (f"2d{QUIET_NAN}", f"2d{OTHER_NAN}", True),
        (f"2d{QUIET_NAN}", "2d0000807f", False),
        (f"9a0108 0000803f{QUIET_NAN}", f"9a0108 0000803f{OTHER_NAN}", True),
        (f"9a0108 {QUIET_NAN}0000803f", f"9a0108 {OTHER_NAN}00000040", False),
        ("31000000000000f87f", "31010000000000f0ff", True),
        ("52060a0161120178 52060a0162120179", "52060a0162120179 52060a0161120178", True),
        ("52060a0161120178 52060a0162120179", "52060a0162120178 52060a0161120179", False),
        ("52060a0161120178 6801", "52060a0161120178 6802", False),
        ("1801", "2001", False),
        ("f80701 f80702", "f80702 f80701", False),
    ],
)
@pytest.mark.parametrize("wrap", [bytes, lambda data: delimited(22, data)])
def test_unread_bytes_compare_by_value(a, b, equal, wrap):
    assert (M.parse(wrap(bytes.fromhex(a))) == M.parse(wrap(bytes.fromhex(b)))) == equal


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (M(fs=[1, np.float32(0.5), math.nan]), M(fs=[1.0, 0.5, -math.nan])),
        (M(im={np.int64(1): ConvKey()}), M(im={1: ConvKey()})),
        (M(ss=collections.OrderedDict(a="é", é="b")), M(ss={"é": "b", "a": "é"})),
        (Old(colors=[1, "BLUE"]), Old(colors=[Color.RED, Color.BLUE])),
        (Old(text="é"), Old(text="\udcc3\udca9")),
        (Old(by_name={"é": 1.0}), Old(by_name={"\udcc3\udca9": 1.0})),
        (Old(color_by_flag={True: Color.RED}), Old(color_by_flag={2: Color.RED})),
        (Holder(numbers=[]), Holder()),
    ],
)
def test_other_spellings_of_one_value_are_equal(a, b):
    assert (a == b, b == a, by_encoding(a, b)) == (True, True, True)


def test_comparison_stops_at_the_first_difference():
    assert M(i32=1, packed=["bad"]) != M(i32=2, packed=["bad"])
    assert M(kids=[M(i32=1), "bad"]) != M(kids=[M(i32=2), "bad"])
    with pytest.raises(tfmsgs.EncodeError, match=r"M\.kids\[0\]\.packed\[0\]"):
        assert M(kids=[M(packed=["bad"])]) != M(kids=[M(packed=["bad"])])


def test_comparing_cycles_is_refused():
    a, b = M(), M()
    a.child, b.child = a, b
    with pytest.raises(tfmsgs.EncodeError, match="100 levels"):
        assert a == b


def test_not_equal_follows_a_subclass_s_equal():
    class Agreeable(ConvKey):
        def __eq__(self, other):
            return True

    assert (Agreeable(algorithm=1) != ConvKey()) is False


@pytest.mark.parametrize("make", [sample, lambda n: read_everything(M.parse(bytes(sample(n))))])
def test_what_is_shared_in_the_original_is_shared_in_the_copy(make):
    message = make(1)
    message.kids[1].child = message.named["a"]
    message.kids[1].packed = message.kids[0].packed
    message.kids[2].holder.conv.algorithm = 0
    message.kids[2].child = message
    twin, item, entries, empty = copy.deepcopy([message, message.im[1], message.ss, message.si])
    assert twin.kids[1].child is twin.named["a"] is not message.named["a"]
    assert twin.kids[1].packed is twin.kids[0].packed is not message.kids[0].packed
    assert twin.kids[2].child is twin
    assert (twin.im[1] is item, twin.ss is entries, twin.si is empty) == (True, True, True)


@pytest.mark.parametrize("order", [1, -1])
def test_a_part_of_an_unchanged_message_stays_its_part_in_a_copy(order):
    message = read_everything(M.parse(bytes(sample(1))))
    twin, part = copy.deepcopy([message, message.kids[2].conv][::order])[::order]
    assert twin.kids[2].conv is part


def test_a_copy_of_a_parsed_message_keeps_what_the_bytes_cannot_say():
    message = M.parse(bytes(M(fs=[0.1], kids=[M()])))
    message.fs[0], message.kids[0]._note = 0.1, ["kept"]
    twin = copy.deepcopy(message)
    assert (twin.fs, twin.kids[0]._note) == ([0.1], ["kept"])
    assert twin.kids[0]._note is not message.kids[0]._note


@pytest.mark.parametrize("edit", [lambda m: None, EDITS["append"], EDITS["change a number"]])
def test_a_copy_of_a_read_part_lets_go_of_the_input(edit):
    data = bytes(M(child=sample(1000)))
    before = sys.getrefcount(data)
    message = M.parse(data).child
    assert message.kids[0].i32 == 1
    edit(message)
    twin, expected = copy.deepcopy(message), bytes(memoryview(bytes(message)))
    del message
    assert (sys.getrefcount(data), bytes(twin)) == (before, expected)
