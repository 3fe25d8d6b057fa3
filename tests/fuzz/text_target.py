"""Text is refused with a DecodeError, or read as Google reads it and written back."""

import re

from google.protobuf import text_format

from tests.fuzz.messages import check_reader, random_seeds
from tests.oracle import schema_pool

# Escapes of the specification that Google's Python parser lacks, or reads otherwise in bytes.
GOOGLE_MISREADS = re.compile(rb"\\[?XuU]")


def seeds():
    def write(message):
        return text_format.MessageToString(message, descriptor_pool=schema_pool())

    yield from random_seeds(lambda message: write(message).encode())
    yield b"\0i32: 0x1F, u32: 017; fs: [1.5f, -inf, .5e-3] # why\n kids: [<flag: t>, {kind: -1}]"
    yield b"\0" + rb"""msg: 'a' "\x41\101\u00e9\U0001F600" ss: [{key: 'a'}, {value: 'b'}]"""
    yield b"\x08new { a: [1, -inf] b <> c: 'x' 'y' [e.f]: 1 } kind: NEW"
    yield b'\2node {\n  attr {\n    key: "T"\n    value {\n      i: 1\n    }\n  }\n}\n' * 3


def check(data):
    check_reader(data, "from_text", text_format.Parse, GOOGLE_MISREADS)
