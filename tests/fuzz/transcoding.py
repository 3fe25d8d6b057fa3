"""What the targets that compare the C with the Python code share.

Where the C gives up, the Python code runs in any case, so only what the C takes is compared.
An input's first byte picks the type, and the direction: from FIRST_OF_WIRE on, the rest is binary.
"""

import tfmsgs
from tests.fuzz.messages import random_seeds, split
from tests.runtime.formats.transcoders import python_only
from tfmsgs._runtime.formats import transcoding
from tfmsgs.google.protobuf import Any

FIRST_OF_WIRE = 128


def wire_seeds():
    for seed in random_seeds(lambda message: message.SerializeToString()):
        yield bytes([seed[0] + FIRST_OF_WIRE]) + seed[1:]
    for name, value in [
        ("tensorflow.NodeDef", b"\x12\x01b\x0a\x01a"),
        ("google.protobuf.Timestamp", b"\x08\x01\x10\x01"),
        ("google.protobuf.Any", bytes(Any(type_url="x/xla.ShapeProto", value=b"\x10\x01"))),
    ]:
        yield bytes([6 + FIRST_OF_WIRE]) + bytes(Any(type_url=f"x/{name}", value=value))


def is_wire(data):
    return data[:1] >= bytes([FIRST_OF_WIRE])


def parsed(cls, record):
    try:
        return cls.parse(record)
    except tfmsgs.DecodeError:
        return None


def check_taken(ours, python_job):
    """Compare as `repr`, which tells 1 from 1.0, and sees the order of keys."""
    if ours is not None:
        with python_only():
            assert repr(ours) == repr(python_job())


def check_reading(data, is_json):
    cls, as_str, text = split(data)
    if as_str:
        text = text.decode(errors="surrogateescape")
    message = transcoding.read(cls, text, is_json)
    if message is not None:
        check_taken(
            bytes(message), lambda: bytes((cls.from_json if is_json else cls.from_text)(text))
        )
