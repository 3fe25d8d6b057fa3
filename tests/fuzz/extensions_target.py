"""With extensions, groups and required fields, the C and the Python write and read alike."""

import random

import tfmsgs
from tests.fuzz.transcoding import parsed
from tests.random_messages import random_message
from tests.runtime.formats.transcoders import check_same
from tests.runtime.samples import Grouped, google, rules
from tfmsgs._runtime.binary import codec, extension_checks, extension_records, required

TYPES = [rules.Order, rules.Shelf, Grouped]
ORDER = """name: "n" main { id: 1 } Line { taxed: true } by_number { key: -1 value { id: 2 } }
[runtime_sample.rank]: 3 [runtime_sample.sizes]: [1, 2] [runtime_sample.gift] { id: 2 }
[runtime_sample.stock] { counts { key: "a" value: 1 } weight: 0.5 }"""


def seeds():
    order = rules.Order.from_text(ORDER)
    yield b"\0" + bytes(order)
    yield b"\1" + bytes(rules.Shelf(order=order, orders=[order], named={"a": order}))
    for seed in range(4):
        yield b"\2" + random_message(google(Grouped), random.Random(seed), 2).SerializeToString()


def complaint(job):
    try:
        job()
    except tfmsgs.EncodeError as error:
        return str(error)


def check_split(unknown):
    if codec.COMPILED:
        numbers = {number for number, _, _ in extension_records.by_number(unknown, False)}
        for number in {1, 150, *numbers}:
            expected = extension_records.split_at(unknown, number, False)
            assert codec.split_at(unknown, number) == expected


def check(data):
    cls = TYPES[data[0] % len(TYPES) if data else 0]
    message = parsed(cls, data[1:])
    if message is None:
        return
    extension_checks.check(cls, data[1:])  # the C has passed no damage
    check_split(codec.unknown_fields(message))
    problem = complaint(lambda: required.check(cls, codec.encode(message)))
    assert complaint(lambda: bytes(message)) == problem
    if problem:
        return
    check_same(message.to_text)
    check_same(lambda: repr(message.to_pydict()))
    check_same(message.to_json)
    check_same(lambda: cls.from_json(message.to_json()))
    check_same(lambda: cls.from_dict(message.to_dict()))
