"""JSON is refused with a DecodeError, or read as Google reads it and written back.

In both directions, the C gives the same value or the same error as the Python code.
"""

import re

from betterproto import Casing
from google.protobuf import json_format

from tests.fuzz.messages import check_reader, is_wire, parsed, random_seeds, split, wire_seeds
from tests.oracle import schema_pool
from tests.runtime.formats.transcoders import check_same, python_only
from tfmsgs._runtime.formats.json import lines

# Google rounds an integer to a double if it has a point or an exponent, and reads -0 as 0.
GOOGLE_MISREADS = re.compile(rb"\d{16}\.|[\d.][eE]\+?0*1?\d\b|\d{16}[eE]|-0[\s,\]}]|-0$")


def seeds():
    def write(message):
        return json_format.MessageToJson(message, indent=None, descriptor_pool=schema_pool())

    yield from random_seeds(lambda message: write(message).encode())
    yield from wire_seeds()
    yield b'\0{"d": 1.2345678901234567890123e-7, "msg": "\\ud83d\\ude00\\n", "f": "-Infinity"}'
    yield b'\0{"i32": 1e2, "kind": "1", "raw": "-_8", "conv": null}'
    yield b'\0{"ts": "1970-01-01T00:00:00+01:30"}'
    yield b'\6{"@type": "x/google.protobuf.FieldMask", "value": "a.bC,d"}'
    yield b'\6{"@type": "x/google.protobuf.Any", "value": {"@type": "x/xla.ShapeProto"}}'


def check_writing(cls, with_options, record):
    message = parsed(cls, record)
    line, taken = lines.to_lines(cls, [record])
    if taken:
        with python_only():
            assert line.decode() == message.to_json() + "\n"
    if message is not None:
        indent, casing = (2, Casing.SNAKE) if with_options else (None, Casing.CAMEL)
        check_same(lambda: message.to_json(indent, with_options, casing))
        check_same(lambda: message.to_dict(casing, with_options))


def check(data):
    if is_wire(data):
        check_writing(*split(data))
        return
    check_reader(data, "from_json", json_format.Parse, GOOGLE_MISREADS)
    cls, _, line = split(data)
    for record in lines.from_lines(cls, [line])[0]:
        assert record == bytes(cls.from_json(line))
