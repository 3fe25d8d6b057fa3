"""Where a message keeps its fields makes no difference: not how many, nor what was only read."""

import copy
import gc
import random
import sys
import weakref
from unittest import mock

import betterproto
import pytest

import tfmsgs
from tests.runtime.samples import ConvKey, M
from tests.runtime.test_differential import ROUNDS
from tests.runtime.wire import delimited
from tfmsgs.tensorflow import GraphDef, NodeDef

HAS_GIL = getattr(sys, "_is_gil_enabled", lambda: True)()
NUMBERS = range(1, 301)


def wide_field(number):
    """Return a string, a list, a child or a member of a oneof, by turns."""
    return [
        betterproto.string_field(number),
        tfmsgs.field(betterproto.string_field(number), repeated=True),
        tfmsgs.field(betterproto.message_field(number), of=lambda: ConvKey),
        betterproto.string_field(number, optional=True, group="choice"),
    ][number % 4]


FIELDS = {f"f{number}": wide_field(number) for number in NUMBERS}
Wide = tfmsgs.message("slots_sample.Wide")(
    type("Wide", (tfmsgs.Message,), {"__annotations__": dict.fromkeys(FIELDS, object), **FIELDS})
)


def value_of(number, text):
    return [text, [text], ConvKey(algorithm=len(text)), text][number % 4]


def record_of(number, text):
    return delimited(number, bytes([8, len(text)]) if number % 4 == 2 else text.encode())


def put(texts, number, text):
    if number % 4 == 3:
        for rival in [each for each in texts if each % 4 == 3]:
            del texts[rival]
    texts[number] = text


def expected_bytes(texts):
    return b"".join(record_of(number, texts[number]) for number in sorted(texts))


@pytest.mark.parametrize("start", ["constructor", "parsed", "child"])
def test_any_fields_in_any_order_hold_what_they_were_given(start):
    """The C keeps the fields on each side of 64, and of 255, in another way."""
    rng = random.Random(start)
    near_limits = [*range(1, 6), *range(62, 68), *range(253, 259), 300]
    for _ in range(100 * ROUNDS):
        numbers, texts = rng.sample(near_limits, rng.randint(1, 12)), {}
        for number in rng.choices(numbers, k=rng.randint(0, 5)):
            put(texts, number, "x" * rng.choice([1, 5, 20, 120]))
        if start == "constructor":
            message = Wide(**{f"f{n}": value_of(n, text) for n, text in texts.items()})
        elif start == "parsed":
            message = Wide.parse(expected_bytes(texts))
        else:
            message = Parent.parse(delimited(1, expected_bytes(texts))).wide
        for number in rng.choices(numbers, k=30):
            name, text, step = f"f{number}", "y" * rng.randint(1, 9), rng.random()
            if step < 0.1:
                setattr(message, name, value_of(number, text))
                put(texts, number, text)
            elif step < 0.15:
                message.clear_field(name)
                texts.pop(number, None)
            elif step < 0.25 and number % 4 == 1:
                getattr(message, name)[:] = [text]
                put(texts, number, text)
            elif number in texts:
                assert getattr(message, name) == value_of(number, texts[number])
            else:
                assert not getattr(message, name)
                read_other_unset_fields(rng.choice([0, 3, 10]))
        assert bytes(copy.deepcopy(message)) == bytes(message) == expected_bytes(texts)
        assert [field.number for field, _ in message.list_fields()] == sorted(texts)


@tfmsgs.message("slots_sample.Parent")
class Parent(tfmsgs.Message):
    wide: Wide = tfmsgs.field(betterproto.message_field(1), of=lambda: Wide)


def read_other_unset_fields(count=50):
    others = [M() for _ in range(count)]
    assert not any(other.packed or other.ss or other.conv for other in others)
    return others


def test_an_unset_field_that_is_held_stays_part_of_its_message():
    message = M.parse(b"")
    packed, ss, conv = message.packed, message.ss, message.conv
    others = read_other_unset_fields()
    packed.append(1)
    ss["a"] = "b"
    conv.algorithm = 2
    assert message == M(packed=[1], ss={"a": "b"}, conv=ConvKey(algorithm=2))
    assert {bytes(other) for other in others} == {b""}


def test_what_was_put_in_an_unset_field_stays_there():
    message = M.parse(b"")
    message.packed.append(1)
    message.ss["a"] = "b"
    message.holder.numbers.append(3)
    message.conv._note = "kept"
    read_other_unset_fields()
    assert (message.packed, message.ss, message.holder.numbers) == ([1], {"a": "b"}, [3])
    assert message.conv._note == "kept"


def test_a_weak_reference_to_a_placeholder_stays_with_its_message():
    message = M()
    watcher = weakref.ref(message.conv)
    read_other_unset_fields()
    assert watcher() is message.conv


def test_the_id_of_an_unset_field_never_comes_back_with_content():
    """A walk that notes ids, to visit nothing twice, must not pass over any data."""
    graph = GraphDef.parse(bytes(GraphDef(node=[NodeDef(), NodeDef(input=["a"])] * 200)))
    seen, found = set(), []
    for node in graph.node:
        if id(node.input) not in seen:
            seen.add(id(node.input))
            found += node.input
    assert found == ["a"] * 200


@pytest.mark.skipif(tfmsgs.CODEC != "c" or not HAS_GIL, reason="they are kept")
def test_reading_unset_fields_leaves_no_objects_behind():
    nodes = GraphDef.parse(b"\x0a\x00" * 1000).node
    assert not any(node.input or node.attr or node.experimental_type for node in nodes)
    assert sum(len(gc.get_referents(node)) - 1 for node in nodes) < 20  # each has its class


def new_class():
    body = {"__annotations__": {"number": int}, "number": betterproto.int32_field(1)}
    cls = tfmsgs.message("slots_sample.Small")(type("Small", (tfmsgs.Message,), body))
    assert cls(number=7).number == 7
    return cls


def test_a_field_of_a_class_that_is_in_use_can_be_mocked():
    cls = new_class()
    message = cls(number=7)
    with mock.patch.object(cls, "number", property(lambda self: "mocked")):
        assert message.number == "mocked"
    assert message.number == 7


@pytest.mark.parametrize("in_subclass", [False, True])
def test_a_finalizer_runs_once_and_may_keep_its_message(in_subclass):
    cls, kept = new_class(), []
    if in_subclass:
        cls = type("Sub", (cls,), {})
    cls.__del__ = lambda self: kept.append(self)
    for number in range(40):
        cls(number=number)
    assert [message.number for message in kept] == list(range(40))
    kept.clear()
    assert not kept


def test_a_parsed_child_can_become_one_of_a_subclass():
    class Named(NodeDef):
        def shout(self):
            return self.name.upper()

    [node] = GraphDef.parse(b"\x0a\x03\x0a\x01a").node
    node.__class__ = Named
    node.op, node.device, node.input = "b", "c", ["d"]
    assert (node.shout(), bytes(node)) == ("A", b"\x0a\x01a\x12\x01b\x1a\x01d\x22\x01c")
