"""JSON in C, both ways, gives what the Python code gives."""

from betterproto import Casing

from tests.fuzz import json_target
from tests.fuzz.messages import split
from tests.fuzz.transcoding import check_reading, check_taken, is_wire, parsed, wire_seeds
from tfmsgs._runtime.formats import transcoding
from tfmsgs._runtime.formats.json import lines


def seeds():
    yield from json_target.seeds()
    yield from wire_seeds()
    yield b'\0{"d": 1.2345678901234567890123e-7, "msg": "\\ud83d\\ude00\\n", "f": "-Infinity"}'
    yield b'\6{"@type": "x/google.protobuf.Duration", "value": "-1.5s"}'


def check_writing(cls, with_options, record):
    line, taken = lines.to_lines(cls, [record])
    if taken:
        check_taken(line.decode(), lambda: cls.parse(record).to_json() + "\n")
    if (message := parsed(cls, record)) is None:
        return
    if with_options:
        options = "  ", True, Casing.SNAKE
        check_taken(transcoding.to_json(message, *options), lambda: message.to_json(*options))
    else:
        check_taken(transcoding.to_dict(message, False, Casing.CAMEL), lambda: [message.to_dict()])


def check(data):
    if is_wire(data):
        check_writing(*split(data))
        return
    check_reading(data, is_json=True)
    cls, _, line = split(data)
    for record in lines.from_lines(cls, [line])[0]:
        assert record == bytes(cls.from_json(line))
