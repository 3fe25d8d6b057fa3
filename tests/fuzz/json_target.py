"""JSON is refused with a DecodeError, or read as Google reads it and written back."""

import re

from google.protobuf import json_format

from tests.fuzz.messages import check_reader, random_seeds
from tests.oracle import schema_pool

# Google rounds an integer to a double if it has a point or an exponent, and reads -0 as 0.
GOOGLE_MISREADS = re.compile(rb"\d{16}\.|[\d.][eE]\+?0*1?\d\b|\d{16}[eE]|-0[\s,\]}]|-0$")


def seeds():
    def write(message):
        return json_format.MessageToJson(message, indent=None, descriptor_pool=schema_pool())

    yield from random_seeds(lambda message: write(message).encode())
    yield b'\0{"i32": 1e2, "kind": "1", "raw": "-_8", "conv": null}'
    yield b'\0{"ts": "1970-01-01T00:00:00+01:30"}'
    yield b'\6{"@type": "x/google.protobuf.FieldMask", "value": "a.bC,d"}'
    yield b'\6{"@type": "x/google.protobuf.Any", "value": {"@type": "x/xla.ShapeProto"}}'


def check(data):
    check_reader(data, "from_json", json_format.Parse, GOOGLE_MISREADS)
